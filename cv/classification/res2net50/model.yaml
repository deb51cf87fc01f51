format: 1
title: Res2Net50
description: >
  A ResNet whose bottlenecks split their channels in four, and pass each part's result on to the next part's 3x3
  convolution.
task: classification
aliases: [res2net50_26w_4s]
paper: https://arxiv.org/abs/1904.01169
parameters: 25699120
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/res2net50_26w_4s.in1k
head: fc
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  epochs: 200
  batch_size: 128
  opt: sgd
  lr: 0.1
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 4
  label_smoothing: 0.1
  random_erase: 0.5

departures:
  - Colours are not jittered.

sample:
  image_size: 16
  crop_fraction: 1
  augment: none
  random_erase: 0
  total_steps: 90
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
  sample_mb: 160

published:
  - metric: top1
    value: 79.33
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/res2net/README.md
    note: MindCV's weights, trained with this recipe and colour jitter
