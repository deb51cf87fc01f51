format: 1
title: PoolFormer-S12
description: >
  A transformer's block in four stages, with average pooling in place of attention.
task: classification
aliases: [poolformer_s12]
paper: https://arxiv.org/abs/2111.11418
parameters: 11915176
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/poolformer_s12.sail_in1k
head: head.fc
libraries: [architecture]

# The authors' recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  crop_fraction: 0.9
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
  - RandAugment is torchvision's, and not timm's variant with a random magnitude.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  mixup: 0
  cutmix: 0
  total_steps: 60
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 60

finetune: {lr: 5e-5, head_lr: 0.005, mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1100
  sample_mb: 85

published:
  - metric: top1
    value: 77.2
    source: https://github.com/sail-sg/poolformer
    note: the authors' weights, trained with this recipe at a global batch of 1024
