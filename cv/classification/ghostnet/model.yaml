format: 1
title: GhostNet
description: >
  A MobileNetV3 whose pointwise convolutions make only half of their channels. Cheap depthwise convolutions of
  those give the rest.
task: classification
aliases: [ghostnet_100]
paper: https://arxiv.org/abs/1911.11907
parameters: 5182508
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/ghostnet_100.in1k
head: classifier
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  epochs: 600
  batch_size: 128
  opt: sgd
  lr: 0.4
  lr_batch: 1024
  momentum: 0.9
  weight_decay: 2e-5
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 20
  label_smoothing: 0.1
  auto_augment: randaugment
  random_erase: 0.25

departures:
  - RandAugment is torchvision's, and not timm's variant with a random magnitude.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  total_steps: 60
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.002
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 60

published:
  - metric: top1
    value: 73.9
    source: https://arxiv.org/abs/1911.11907
    note: the authors' weights, which were not trained with this recipe
