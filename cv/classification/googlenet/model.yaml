format: 1
title: GoogLeNet
description: >
  Nine Inception modules, each with four branches side by side. This is torchvision's form, which has BatchNorm,
  without its two auxiliary heads.
task: classification
aliases: [inception_v1]
paper: https://arxiv.org/abs/1409.4842
parameters: 6624904
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: https://download.pytorch.org/models/googlenet-1378be20.pth
head: fc
optional_weights: [aux1.*, aux2.*]

# MindCV's recipe.
recipe:
  image_size: 224
  mean: [0.5, 0.5, 0.5]
  std: [0.5, 0.5, 0.5]
  epochs: 150
  batch_size: 128
  opt: sgd
  lr: 0.045
  lr_batch: 256
  momentum: 0.9
  weight_decay: 4e-5
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1

departures:
  - Images are normalised to the range from -1 to 1, as the pretrained weights expect.

sample:
  image_size: 32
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
  base_mb: 1000
  sample_mb: 70

published:
  - metric: top1
    value: 72.89
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/googlenet/README.md
    note: MindCV's GoogLeNet, which has a 5x5 convolution where this one has a 3x3 one, trained with this recipe
