format: 1
title: DeepLabV3
description: >
  Semantic segmentation: dilated convolutions at three rates and a mean over the image, on a ResNet50 of output
  stride 8. It has no decoder. It needs at least two images in a batch.
task: segmentation
aliases: [deeplabv3_resnet50]
paper: https://arxiv.org/abs/1706.05587
parameters: 39638869
dataset:
  name: COCO 2017, in VOC's classes
  url: https://cocodataset.org/#download
  classes: 21
pretrained: https://download.pytorch.org/models/deeplabv3_resnet50_coco-cd0a2569.pth
starts_from: hf:timm/resnet50.tv_in1k
head: classifier.4
least_batch: 2
backbone: backbone
optional_weights: [aux_classifier.*]

options:
  backbone_depth: 50  # or 18, 34, 101; timm's weights set it
  width: 64  # of the backbone's first convolution

# torchvision's reference recipe.
recipe:
  image_size: 480
  epochs: 30
  batch_size: 4
  opt: sgd
  lr: 0.02
  lr_batch: 32
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: linear

departures:
  - The learning rate falls in a line, and not with a power of 0.9.
  - Its random scaling is a plain crop, and images are stretched to a square.
  - It has no auxiliary head, and so no auxiliary loss.
  - torchvision keeps only the objects of VOC's 20 classes. A run here takes every class that its data has.

finetune:
  epochs: 20
  batch_size: 8
  lr: 0.001

sample:
  image_size: 48
  augment: none
  total_steps: 80
  batch_size: 8
  opt: adamw
  lr: 0.01
  lr_batch: 8
  warmup_steps: 3
  options: {width: 4}
  threshold: 35

verify:
  options: {width: 4}
  source: torchvision:deeplabv3_resnet50

init:
  "backbone.*.bn3.weight": zeros  # each bottleneck starts as the identity
  "backbone.*conv?.weight": he_normal
  "*.downsample.0.weight": he_normal

memory:
  base_mb: 1500
  sample_mb: 1490

published:
  - metric: miou
    value: 66.4
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/segmentation/deeplabv3.py
    note: torchvision's weights, trained with this recipe but for its departures, and scored on the images of COCO 2017 val that have VOC's classes
