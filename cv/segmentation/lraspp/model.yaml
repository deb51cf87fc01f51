format: 1
title: LR-ASPP
description: >
  Semantic segmentation for phones: one gated convolution over a dilated MobileNetV3-Large, and a shortcut from
  its finer features.
task: segmentation
aliases: [lraspp_mobilenet_v3_large]
paper: https://arxiv.org/abs/1905.02244
parameters: 3221538
dataset:
  name: COCO 2017, in VOC's classes
  url: https://cocodataset.org/#download
  classes: 21
pretrained: https://download.pytorch.org/models/lraspp_mobilenet_v3_large-d234d4ea.pth
starts_from: https://download.pytorch.org/models/mobilenet_v3_large-8738ca79.pth
head: classifier.low_classifier, classifier.high_classifier
backbone: backbone

# torchvision's reference recipe.
recipe:
  image_size: 480
  epochs: 30
  batch_size: 4
  opt: sgd
  lr: 0.01
  lr_batch: 32
  momentum: 0.9
  weight_decay: 1e-6
  lr_scheduler: linear

departures:
  - The learning rate falls in a line, and not with a power of 0.9.
  - Its random scaling is a plain crop, and images are stretched to a square.
  - The backbone's running statistics have a momentum of 0.1, and not of 0.01.
  - torchvision keeps only the objects of VOC's 20 classes. A run here takes every class that its data has.

finetune:
  epochs: 20
  batch_size: 8
  lr: 0.001

sample:
  image_size: 64
  augment: none
  total_steps: 80
  batch_size: 8
  opt: adamw
  lr: 0.005
  lr_batch: 8
  warmup_steps: 3
  threshold: 35

verify:
  source: torchvision:lraspp_mobilenet_v3_large

renames:  # torchvision's classifier
  features.{n}: backbone.{n}

init:
  "*": native

memory:
  base_mb: 1000
  sample_mb: 490

published:
  - metric: miou
    value: 57.9
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/segmentation/lraspp.py
    note: torchvision's weights, trained with this recipe but for its departures, and scored on the images of COCO 2017 val that have VOC's classes
