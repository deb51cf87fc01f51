format: 1
title: ConvNeXt V2-T
description: >
  A ConvNeXt with a global response normalisation in each block, which makes its channels compete.
task: classification
aliases: [convnextv2_tiny]
paper: https://arxiv.org/abs/2301.00808
parameters: 28635496
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/convnextv2_tiny.fcmae_ft_in1k
head: head.fc
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  epochs: 450
  batch_size: 64
  opt: adamw
  lr: 0.002
  lr_batch: 1024
  weight_decay: 0.049
  decay_norm_and_bias: false
  lr_scheduler: cosine
  warmup_epochs: 20
  label_smoothing: 0.1
  auto_augment: randaugment
  random_erase: 0.25
  mixup: 0.8
  cutmix: 1

departures:
  - RandAugment is torchvision's, and not timm's variant with a random magnitude.
  - Images are not repeated within a batch.
  - It is evaluated on 87.5% of the image, as the pretrained weights are, and not on 95%.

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
  lr: 0.0003
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {lr: 5e-5, head_lr: 0.005, mixup: 0, cutmix: 0}

init:
  "*": native

memory:
  base_mb: 1400
  sample_mb: 245

published:
  - metric: top1
    value: 82.39
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/convnextv2/README.md
    note: MindCV's weights, trained with this recipe but for its departures, and without the paper's masked pretraining
