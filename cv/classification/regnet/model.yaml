format: 1
title: RegNetY-400MF
description: >
  Grouped bottleneck blocks with squeeze-and-excitation, whose widths follow one linear rule.
task: classification
aliases: [regnet_y_400mf]
paper: https://arxiv.org/abs/2003.13678
parameters: 4344144
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: https://download.pytorch.org/models/regnet_y_400mf-c65dace8.pth
head: fc

# torchvision's recipe.
recipe:
  image_size: 224
  epochs: 100
  batch_size: 128
  opt: sgd
  lr: 0.4
  lr_batch: 1024
  momentum: 0.9
  weight_decay: 5e-5
  lr_scheduler: cosine
  warmup_epochs: 5

departures:
  - The warm-up starts from zero, and not from a tenth of the learning rate.

sample:
  image_size: 16
  crop_fraction: 1
  augment: none
  total_steps: 135
  batch_size: 32
  eval_batch_size: 120
  opt: adamw
  lr: 0.003
  lr_batch: 32
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 50

published:
  - metric: top1
    value: 74.046
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/regnet.py
    note: torchvision's IMAGENET1K_V1 weights, trained with this recipe at a global batch of 1024
