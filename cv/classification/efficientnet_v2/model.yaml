format: 1
title: EfficientNetV2-S
description: >
  An EfficientNet whose early blocks fuse their first two convolutions into one plain 3x3.
task: classification
aliases: [efficientnet_v2_s]
paper: https://arxiv.org/abs/2104.00298
parameters: 21458488
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: https://download.pytorch.org/models/efficientnet_v2_s-dd5fe13b.pth
head: classifier.1

# torchvision's recipe.
recipe:
  image_size: 384
  crop_fraction: 1
  epochs: 600
  batch_size: 32
  opt: sgd
  lr: 0.5
  lr_batch: 1024
  momentum: 0.9
  weight_decay: 2e-5
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1
  auto_augment: trivial
  random_erase: 0.1
  mixup: 0.2
  cutmix: 1

departures:
  - It trains at the 384 pixels that it is evaluated at, and not at 300.
  - Images are not repeated within a batch, the weights are not averaged, and biases have no weight decay.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  random_erase: 0
  mixup: 0
  cutmix: 0
  total_steps: 120
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1200
  sample_mb: 655

published:
  - metric: top1
    value: 84.228
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/efficientnet.py
    note: torchvision's IMAGENET1K_V1 weights, trained with this recipe but for its departures
