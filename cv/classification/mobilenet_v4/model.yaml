format: 1
title: MobileNetV4-Conv-S
description: >
  Universal inverted bottlenecks, each of which may have a depthwise convolution before its expansion and another
  after it.
task: classification
aliases: [mobilenetv4_conv_small]
paper: https://arxiv.org/abs/2404.10518
parameters: 3774024
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/mobilenetv4_conv_small.e2400_r224_in1k
head: classifier
least_batch: 2
libraries: [architecture]

# The paper's recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  epochs: 2400
  batch_size: 512
  opt: adamw
  opt_betas: [0.6, 0.999]
  opt_eps: 1e-6
  lr: 0.002
  lr_batch: 4096
  weight_decay: 0.01
  decay_norm_and_bias: false
  lr_scheduler: cosine
  warmup_epochs: 5
  label_smoothing: 0.1
  auto_augment: randaugment

departures:
  - It trains for 2,400 epochs, as timm's weights did, and not for 9,600.
  - RandAugment is torchvision's, and not timm's variant with a random magnitude.
  - The weights are not averaged.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  total_steps: 120
  batch_size: 32
  eval_batch_size: 120
  opt: adamw
  lr: 0.003
  lr_batch: 32
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 25

published:
  - metric: top1
    value: 73.8
    source: https://github.com/huggingface/pytorch-image-models/blob/main/results/results-imagenet.csv
    note: timm's weights, trained for as long with a recipe that was adapted from the paper's
