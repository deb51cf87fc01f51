format: 1
title: CSPDarknet53
description: >
  YOLOv4's backbone: a Darknet in which only half of each stage's channels pass through its blocks.
task: classification
aliases: [cspdarknet]
paper: https://arxiv.org/abs/1911.11929
parameters: 27642184
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/cspdarknet53.ra_in1k
head: head.fc
libraries: [architecture]

# MMPreTrain's recipe.
recipe:
  image_size: 256
  crop_fraction: 0.887
  epochs: 100
  batch_size: 64
  opt: sgd
  lr: 0.1
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_step_size: 30
  lr_gamma: 0.1
  warmup_epochs: 5

departures:
  - Five epochs of warm-up, and a learning rate that is scaled with the batch, are added for large batches.
  - It trains at the 256 pixels that it is evaluated at, and not at 224.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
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
  sample_mb: 235

published:
  - metric: top1
    value: 80.05
    source: https://github.com/open-mmlab/mmpretrain/blob/main/configs/cspnet/README.md
    note: timm's weights, which were trained with a stronger recipe than this one
