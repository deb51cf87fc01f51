format: 1
title: DPN-92
description: >
  A dual path network: each block adds to a residual path, and appends to a densely connected one.
task: classification
aliases: [dpn]
paper: https://arxiv.org/abs/1707.01629
parameters: 37668392
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/dpn92.mx_in1k
head: classifier
libraries: [architecture]

# MindCV's recipe.
recipe:
  image_size: 224
  mean: [0.48627, 0.45882, 0.40784]
  std: [0.23482, 0.23482, 0.23482]
  interpolation: bicubic
  epochs: 200
  batch_size: 32
  opt: sgd
  lr: 0.05
  lr_batch: 256
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: cosine
  decay_norm_and_bias: false
  warmup_epochs: 5
  label_smoothing: 0.1

departures:
  - Five epochs of warm-up, and a learning rate that is scaled with the batch, are added for large batches.
  - Images are resized and normalised as the pretrained weights expect.

sample:
  image_size: 16
  crop_fraction: 1
  augment: none
  total_steps: 60
  batch_size: 16
  eval_batch_size: 120
  opt: adamw
  lr: 0.001
  lr_batch: 16
  lr_scheduler: cosine
  warmup_steps: 5
  threshold: 45

init:
  "*": native

memory:
  base_mb: 1500
  sample_mb: 235

published:
  - metric: top1
    value: 76.0
    source: https://github.com/mindspore-lab/mindcv/blob/51b0636da1e38a44a52edf76cf314d1c7c18883a/configs/dpn/README.md
    note: MindCV's weights, trained with this recipe but for its departures
