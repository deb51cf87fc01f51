format: 1
title: HRNet-W18-Small
description: >
  Four branches that keep four resolutions side by side, and exchange features after each stage. Its images' side
  must be a multiple of 32.
task: classification
aliases: [hrnet_w18_small]
paper: https://arxiv.org/abs/1908.07919
parameters: 13187464
dataset:
  name: ImageNet
  url: https://www.image-net.org/download.php
  classes: 1000
pretrained: hf:timm/hrnet_w18_small.ms_in1k
head: classifier
libraries: [architecture]

# The authors' recipe.
recipe:
  image_size: 224
  epochs: 100
  batch_size: 128
  opt: sgd
  lr: 0.05
  lr_batch: 128
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_step_size: 30
  lr_gamma: 0.1
  warmup_epochs: 5

departures:
  - Five epochs of warm-up, and a learning rate that is scaled with the batch, are added for large batches.
  - The momentum is the plain one, and not Nesterov's.

sample:
  image_size: 32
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
  base_mb: 1100
  sample_mb: 65

published:
  - metric: top1
    value: 72.3
    source: https://github.com/HRNet/HRNet-Image-Classification
    note: the authors' HRNet-W18-C-Small-v1, trained with this recipe at a global batch of 128, with Nesterov's momentum
