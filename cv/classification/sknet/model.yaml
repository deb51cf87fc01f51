format: 1
title: SK-ResNet18
description: >
  A ResNet of selective kernels: each block has two windows of different reach, between which an attention over
  channels chooses.
task: classification
aliases: [skresnet18]
paper: https://arxiv.org/abs/1903.06586
parameters: 11958056
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/skresnet18.ra_in1k
head: fc
least_batch: 2
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  epochs: 200
  batch_size: 64
  opt: sgd
  lr: 0.1
  lr_batch: 512
  momentum: 0.9
  weight_decay: 4e-5
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1

departures:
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
  base_mb: 1100
  sample_mb: 55

published:
  - metric: top1
    value: 72.85
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/sknet/README.md
    note: MindCV's weights, trained with this recipe
