format: 1
title: MLP-Mixer-B/16
description: >
  Dense layers alone, which mix the patches and the channels in turn.
task: classification
aliases: [mixer_b16_224]
paper: https://arxiv.org/abs/2105.01601
parameters: 59880472
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/mixer_b16_224.goog_in21k_ft_in1k
head: head
libraries: [architecture]

# The paper's recipe.
recipe:
  image_size: 224
  mean: [0.5, 0.5, 0.5]
  std: [0.5, 0.5, 0.5]
  interpolation: bicubic
  epochs: 300
  batch_size: 128
  opt: adamw
  lr: 0.001
  lr_batch: 4096
  weight_decay: 0.1
  decay_norm_and_bias: false
  lr_scheduler: linear
  warmup_epochs: 32
  clip_grad: 1
  auto_augment: randaugment
  mixup: 0.5

departures:
  - RandAugment has a magnitude of 9, and not of 15.
  - The loss is the softmax's cross-entropy, and not the sigmoid's.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  auto_augment: none
  mixup: 0
  total_steps: 30
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.0001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

finetune: {image_size: 224, lr: 5e-5, head_lr: 0.005, mixup: 0}

init:
  "*": native

memory:
  base_mb: 1900
  sample_mb: 170

published:
  - metric: top1
    value: 76.44
    source: https://arxiv.org/abs/2105.01601
    note: the paper's, pretrained on ImageNet with this recipe but for its departures, and then fine-tuned on it
