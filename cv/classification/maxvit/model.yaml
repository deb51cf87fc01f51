format: 1
title: MaxViT-T
description: >
  Each block has an inverted residual convolution, attention within windows, and attention across a sparse grid.
  Its images' side must be a multiple of 32.
task: classification
aliases: [maxvit_tiny_tf_224]
paper: https://arxiv.org/abs/2204.01697
parameters: 30916528
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/maxvit_tiny_tf_224.in1k
head: head.fc
libraries: [architecture]

# torchvision's recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  crop_fraction: 0.95
  epochs: 400
  batch_size: 64
  opt: adamw
  lr: 0.003
  lr_batch: 4096
  weight_decay: 0.05
  decay_norm_and_bias: false
  lr_scheduler: cosine
  lr_floor: 0.0033
  warmup_epochs: 32
  clip_grad: 1
  label_smoothing: 0.1
  auto_augment: trivial
  mixup: 0.8

departures:
  - The network is timm's form of the authors', which pads its strided convolutions on one side.
  - The weights are not averaged, and biases and norms have no weight decay.
  - Images are resized and normalised as the pretrained weights expect.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  mixup: 0
  total_steps: 45
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.0005
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {image_size: 224, lr: 5e-5, head_lr: 0.005, mixup: 0}

init:
  "*": native

memory:
  base_mb: 1400
  sample_mb: 455

published:
  - metric: top1
    value: 83.7
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/maxvit.py
    note: torchvision's own form of the network, trained with this recipe but for its departures
