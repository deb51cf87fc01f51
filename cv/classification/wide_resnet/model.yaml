format: 1
title: Wide ResNet-50-2
description: >
  ResNet50 with twice the channels inside each bottleneck.
task: classification
aliases: [wide_resnet50_2]
paper: https://arxiv.org/abs/1605.07146
parameters: 68883240
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/wide_resnet50_2.tv_in1k
head: fc

# torchvision's recipe.
recipe:
  image_size: 224
  epochs: 90
  batch_size: 64
  opt: sgd
  lr: 0.1
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_step_size: 30
  lr_gamma: 0.1
  warmup_epochs: 5

departures:
  - Five epochs of warm-up, and a learning rate that is scaled with the batch, are added for large batches.
  - Each residual block's last scale starts at 0, and not at 1.

sample:
  image_size: 16
  crop_fraction: 1
  augment: none
  total_steps: 60
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 2000
  sample_mb: 165

published:
  - metric: top1
    value: 78.468
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/resnet.py
    note: torchvision's IMAGENET1K_V1 weights, which were not trained with this recipe
