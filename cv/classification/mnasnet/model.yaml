format: 1
title: MNASNet
description: >
  Inverted residual blocks whose windows and widths a search chose for their speed on a phone. This is MnasNet-B1,
  which has no squeeze-and-excitation.
task: classification
aliases: [mnasnet_100]
paper: https://arxiv.org/abs/1807.11626
parameters: 4383312
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/mnasnet_100.rmsp_in1k
head: classifier
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  interpolation: bicubic
  epochs: 450
  batch_size: 256
  opt: rmsprop
  lr: 0.016
  lr_batch: 2048
  momentum: 0.9
  weight_decay: 1e-5
  lr_scheduler: cosine
  opt_eps: 1e-3
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1

departures:
  - RMSprop has PyTorch's decay of 0.99, and adds its epsilon outside the root.
  - Images are resized and normalised as the pretrained weights expect.

sample:
  image_size: 32
  crop_fraction: 1
  augment: none
  opt_eps: 1e-8
  total_steps: 120
  batch_size: 32
  eval_batch_size: 120
  opt: adamw
  lr: 0.004
  lr_batch: 32
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 65

published:
  - metric: top1
    value: 74.7
    source: https://github.com/huggingface/pytorch-image-models/blob/main/results/results-imagenet.csv
    note: timm's weights, which were not trained with this recipe
