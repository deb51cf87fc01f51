format: 1
title: FasterNet-T0
description: >
  Blocks that convolve only a quarter of their channels, and then mix all of them with two pointwise convolutions.
task: classification
aliases: [fasternet_t0]
paper: https://arxiv.org/abs/2303.03667
parameters: 3905500
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/fasternet_t0.in1k
head: classifier
libraries: [architecture]

# The authors' recipe.
recipe:
  image_size: 224
  crop_fraction: 0.9
  interpolation: bicubic
  epochs: 300
  batch_size: 512
  opt: adamw
  lr: 0.004
  lr_batch: 4096
  weight_decay: 0.005
  decay_norm_and_bias: false
  lr_scheduler: cosine
  lr_floor: 0.0025
  warmup_epochs: 20
  label_smoothing: 0.1
  mixup: 0.05
  cutmix: 1

departures:
  - It trains at 224 pixels throughout, and not at 192 for the first 280 epochs.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  mixup: 0
  cutmix: 0
  total_steps: 60
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.002
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 60

finetune: {lr: 5e-5, head_lr: 0.005, mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 30

published:
  - metric: top1
    value: 71.9
    source: https://github.com/JierunChen/FasterNet
    note: the authors' weights, trained with this recipe at a global batch of 4096, mostly at 192 pixels
