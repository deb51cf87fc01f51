format: 1
title: ResNeSt50
description: >
  A ResNet whose 3x3 convolutions have two splits, between which an attention over channels chooses.
task: classification
aliases: [resnest50d]
paper: https://arxiv.org/abs/2004.08955
parameters: 27483240
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/resnest50d.in1k
head: fc
least_batch: 2
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  epochs: 350
  batch_size: 128
  opt: sgd
  lr: 0.06
  lr_batch: 1024
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1
  auto_augment: randaugment
  random_erase: 0.25
  mixup: 0.8
  cutmix: 1

departures:
  - RandAugment is torchvision's, and not timm's variant with a random magnitude.
  - It trains on bilinear crops, on which the pretrained weights are evaluated, and not on bicubic ones.

sample:
  image_size: 16
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  mixup: 0
  cutmix: 0
  total_steps: 45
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
  base_mb: 1300
  sample_mb: 175

published:
  - metric: top1
    value: 80.88
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/resnest/README.md
    note: MindCV's weights, trained with this recipe but for its departures
