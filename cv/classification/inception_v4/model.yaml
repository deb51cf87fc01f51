format: 1
title: Inception-v4
description: >
  A deeper and more uniform Inception, with a stem that has branches of its own. Its images need at least 75
  pixels.
task: classification
aliases: [InceptionV4]
paper: https://arxiv.org/abs/1602.07261
parameters: 42679816
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/inception_v4.tf_in1k
head: last_linear
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 299
  mean: [0.5, 0.5, 0.5]
  std: [0.5, 0.5, 0.5]
  interpolation: bicubic
  epochs: 200
  batch_size: 32
  opt: sgd
  lr: 0.045
  lr_batch: 256
  momentum: 0.9
  weight_decay: 4e-5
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
  image_size: 75
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  total_steps: 120
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.0005
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 30

verify: {image_size: 107}

init:
  "*": native

memory:
  base_mb: 1600
  sample_mb: 250

published:
  - metric: top1
    value: 80.98
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/inceptionv4/README.md
    note: MindCV's weights, trained with this recipe but for its departures
