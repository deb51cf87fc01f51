format: 1
title: EfficientFormer-L1
description: >
  PoolFormer's blocks with BatchNorm, and one block of attention at the end. Its two heads are averaged.
task: classification
aliases: [efficientformer_l1]
paper: https://arxiv.org/abs/2206.01191
parameters: 12289928
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/efficientformer_l1.snap_dist_in1k
head: head, head_dist
libraries: [architecture]

# The authors' recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  crop_fraction: 0.95
  epochs: 300
  batch_size: 128
  opt: adamw
  lr: 0.001
  lr_batch: 1024
  weight_decay: 0.05
  decay_norm_and_bias: false
  lr_scheduler: cosine
  lr_floor: 0.01
  warmup_epochs: 5
  label_smoothing: 0.1
  auto_augment: randaugment
  random_erase: 0.25
  mixup: 0.8
  cutmix: 1

departures:
  - It learns from the labels alone, and has no RegNetY-16GF as a teacher.
  - RandAugment is torchvision's, and not timm's variant with a random magnitude.
  - Images are not repeated within a batch.
  - Its gradients are not clipped.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  mixup: 0
  cutmix: 0
  total_steps: 45
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {image_size: 224, lr: 5e-5, head_lr: 0.005, mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1100
  sample_mb: 100

published:
  - metric: top1
    value: 80.2
    source: https://github.com/snap-research/EfficientFormer
    note: the authors' weights, trained with a teacher for 1,000 epochs; after this recipe's 300 they report 79.2
