format: 1
title: DeiT-Ti
description: >
  A vision transformer of 12 narrow layers, with a recipe that trains it on ImageNet alone.
task: classification
aliases: [deit_tiny_patch16_224]
paper: https://arxiv.org/abs/2012.12877
parameters: 5717416
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/deit_tiny_patch16_224.fb_in1k
head: head
libraries: [architecture]

# The authors' recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  epochs: 300
  batch_size: 256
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
  - Images are not repeated within a batch.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  mixup: 0
  cutmix: 0
  total_steps: 90
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.0005
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {image_size: 224, lr: 5e-5, head_lr: 0.005, mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 45

published:
  - metric: top1
    value: 72.2
    source: https://github.com/facebookresearch/deit/blob/main/README_deit.md
    note: the authors' weights, trained with this recipe at a global batch of 1024
