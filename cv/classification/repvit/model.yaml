format: 1
title: RepViT-M0.9
description: >
  A MobileNetV3 rearranged as a transformer's blocks, which mix positions and channels apart. Its two heads are
  averaged, and exports keep its branches.
task: classification
aliases: [repvit_m0_9]
paper: https://arxiv.org/abs/2307.09283
parameters: 5489328
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/repvit_m0_9.dist_300e_in1k
head: head.head.l, head.head_dist.l
least_batch: 2
libraries: [architecture]

# The authors' recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  crop_fraction: 0.95
  epochs: 300
  batch_size: 256
  opt: adamw
  lr: 0.004
  lr_batch: 2048
  weight_decay: 0.025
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
  lr: 0.002
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {lr: 5e-5, head_lr: 0.005, mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 100

published:
  - metric: top1
    value: 78.7
    source: https://github.com/THU-MIG/RepViT
    note: the authors' weights, trained with this recipe and a teacher
