format: 1
title: MobileViT-XXS
description: >
  MobileNetV2's blocks, with small transformers between them that attend across patches.
task: classification
aliases: [mobilevit_xxs]
paper: https://arxiv.org/abs/2110.02178
parameters: 1272024
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/mobilevit_xxs.cvnets_in1k
head: head.fc
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 256
  mean: [0, 0, 0]
  std: [1, 1, 1]
  interpolation: bicubic
  crop_fraction: 0.9
  epochs: 450
  batch_size: 64
  opt: adamw
  lr: 0.002
  lr_batch: 512
  weight_decay: 0.01
  decay_norm_and_bias: false
  lr_scheduler: cosine
  lr_floor: 0.001
  warmup_epochs: 40
  label_smoothing: 0.1
  random_erase: 1

departures:
  - Colours are not jittered.
  - Images are resized and normalised as the pretrained weights expect.

sample:
  image_size: 64
  crop_fraction: 1
  augment: none
  random_erase: 0
  total_steps: 60
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.002
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {random_erase: 0}

verify: {image_size: 128}

init:
  "*": native

memory:
  base_mb: 900
  sample_mb: 85

published:
  - metric: top1
    value: 67.11
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/mobilevit/README.md
    note: MindCV's weights, trained with this recipe but for its departures
