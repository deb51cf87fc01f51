format: 1
title: SqueezeNet 1.1
description: >
  Fire modules, each of which squeezes its input with a 1x1 convolution and expands it with a 1x1 and a 3x3 one.
  It has no dense layer.
task: classification
aliases: [SqueezeNet1_1]
paper: https://arxiv.org/abs/1602.07360
parameters: 1235496
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: https://download.pytorch.org/models/squeezenet1_1-b8a52dc0.pth
head: classifier.1

# The authors' recipe.
recipe:
  image_size: 224
  epochs: 68
  batch_size: 128
  opt: sgd
  lr: 0.04
  lr_batch: 512
  momentum: 0.9
  weight_decay: 2e-4
  lr_scheduler: linear

departures:
  - The authors count 170,000 steps of 512 images, which are 68 epochs, and crop 227 pixels without scaling.

sample:
  image_size: 64
  crop_fraction: 1
  augment: none
  total_steps: 270
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.0001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 40
  threshold: 45

init:
  "*": native

memory:
  base_mb: 900
  sample_mb: 30

published:
  - metric: top1
    value: 58.178
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/squeezenet.py
    note: torchvision's IMAGENET1K_V1 weights, which were not trained with this recipe
