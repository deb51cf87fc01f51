format: 1
title: MobileOne-S0
description: >
  Depthwise and pointwise convolutions, each trained as several parallel branches. Exports keep the branches.
task: classification
aliases: [mobileone_s0]
paper: https://arxiv.org/abs/2206.04040
parameters: 5293272
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/mobileone_s0.apple_in1k
head: head.fc
libraries: [architecture]

# MMPreTrain's recipe.
recipe:
  image_size: 224
  epochs: 300
  batch_size: 128
  opt: sgd
  lr: 0.1
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5

departures:
  - The weight decay stays at 1e-4, where the source lowers it to 1e-5.
  - The weights are not averaged, and the loss has no label smoothing.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  total_steps: 120
  batch_size: 32
  eval_batch_size: 120
  opt: adamw
  lr: 0.01
  lr_batch: 32
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 35

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 115

published:
  - metric: top1
    value: 71.34
    source: https://github.com/open-mmlab/mmpretrain/blob/main/configs/mobileone/README.md
    note: MMPreTrain's weights, trained with this recipe but for its departures
