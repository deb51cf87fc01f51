format: 1
title: AlexNet
description: >
  Five convolutions and three dense layers, in the narrower form of "One weird trick for parallelizing
  convolutional neural networks". Its images need at least 63 pixels.
task: classification
paper: https://arxiv.org/abs/1404.5997
parameters: 61100840
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: https://download.pytorch.org/models/alexnet-owt-7be5be79.pth
head: classifier.6

# torchvision's recipe.
recipe:
  image_size: 224
  epochs: 90
  batch_size: 128
  opt: sgd
  lr: 0.01
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_step_size: 30
  lr_gamma: 0.1
  warmup_epochs: 5

departures:
  - Five epochs of warm-up, and a learning rate that is scaled with the batch, are added for large batches.

sample:
  image_size: 63
  crop_fraction: 1
  augment: none
  total_steps: 90
  batch_size: 32
  eval_batch_size: 120
  opt: adamw
  lr: 0.0003
  lr_batch: 32
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 35

finetune: {lr: 2e-5}

init:
  "*": native

memory:
  base_mb: 1900
  sample_mb: 5

published:
  - metric: top1
    value: 56.522
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/alexnet.py
    note: torchvision's IMAGENET1K_V1 weights, trained with this recipe at a global batch of 256, without warm-up
