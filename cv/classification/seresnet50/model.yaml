format: 1
title: SE-ResNet50
description: >
  ResNet50 with a squeeze-and-excitation gate on each block's channels.
task: classification
aliases: [SE_ResNet50]
paper: https://arxiv.org/abs/1709.01507
parameters: 28088024
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/seresnet50.a1_in1k
head: fc
libraries: [architecture]

# MMPreTrain's recipe.
recipe:
  image_size: 224
  epochs: 140
  batch_size: 128
  opt: sgd
  lr: 0.1
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_step_size: 40
  lr_gamma: 0.1
  warmup_epochs: 5

departures:
  - Five epochs of warm-up, and a learning rate that is scaled with the batch, are added for large batches.
  - Each residual block's last scale starts at 0, and not at 1.

sample:
  image_size: 16
  crop_fraction: 1
  augment: none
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
  sample_mb: 155

published:
  - metric: top1
    value: 77.74
    source: https://github.com/open-mmlab/mmpretrain/blob/main/configs/seresnet/README.md
    note: MMPreTrain's weights, trained with this recipe at a global batch of 256, without warm-up
