format: 1
title: Xception
description: >
  Separable convolutions in residual blocks. It takes the Inception module to its limit, with one branch for each
  channel.
task: classification
paper: https://arxiv.org/abs/1610.02357
parameters: 22855952
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: https://github.com/rwightman/pytorch-image-models/releases/download/v0.1-cadene/xception-43020ad28.pth
head: fc
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 299
  mean: [0.5, 0.5, 0.5]
  std: [0.5, 0.5, 0.5]
  interpolation: bicubic
  crop_fraction: 0.8975
  epochs: 200
  batch_size: 32
  opt: sgd
  lr: 0.045
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-5
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1
  auto_augment: randaugment
  random_erase: 0.25

departures:
  - RandAugment stands in for AutoAugment.
  - Images are resized and normalised as the pretrained weights expect.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  total_steps: 90
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.0005
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 1300
  sample_mb: 355

published:
  - metric: top1
    value: 76.31
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/xception/README.md
    note: MindCV's weights, trained with this recipe but for its departures
