format: 1
title: UNet++
description: >
  A U-Net whose skip connections are dense blocks, each of which also takes in the coarser scale's. It enlarges
  bilinearly, and has one head.
task: segmentation
aliases: [unet++, nested_unet]
paper: https://arxiv.org/abs/1807.10165
parameters: 9160341
dataset:
  name: PASCAL VOC 2012
  url: http://host.robots.ox.ac.uk/pascal/VOC/voc2012/
  classes: 21
no_pretrained: Its authors publish none for this network.
head: head

options:
  width: 32  # at the finest scale

# The paper's optimizer.
recipe:
  image_size: 256
  epochs: 100
  batch_size: 16
  opt: adam
  lr: 3e-4
  lr_batch: 16
  weight_decay: 0
  lr_scheduler: constant

departures:
  - The paper's data are medical images, and it gives no figure for this data.
  - The loss is the cross-entropy alone, without the Dice term and without deep supervision.
  - It trains for 100 epochs, where the paper stops early.

sample:
  image_size: 32
  augment: none
  total_steps: 60
  batch_size: 8
  opt: adamw
  lr: 0.02
  lr_batch: 8
  warmup_steps: 3
  lr_scheduler: cosine
  options: {width: 8}
  threshold: 35

verify:
  image_size: 48
  options: {width: 4}

memory:
  base_mb: 1100
  sample_mb: 760
