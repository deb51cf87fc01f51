format: 1
title: FCOS
description: >
  A one-stage detector without anchors, on ResNet50 with a feature pyramid. Each point near an object's centre
  gives its distances to the four sides.
task: detection
aliases: [fcos_resnet50_fpn]
paper: https://arxiv.org/abs/1904.01355
parameters: 32297365
dataset:
  name: COCO 2017
  url: https://cocodataset.org/#download
  classes: 80
pretrained: https://download.pytorch.org/models/fcos_resnet50_fpn_coco-99b0c9b7.pth
starts_from: hf:timm/resnet50.tv_in1k
head: head.classification_head.cls_logits
backbone: backbone.body

options:
  backbone_depth: 50
  backbone_width: 64
  norm_eps: 1.0e-5  # of the backbone's BatchNorm
  fpn_width: 256  # a multiple of 32

# torchvision's reference recipe.
recipe:
  image_size: 800
  letterbox: true
  augment: flip
  epochs: 26
  batch_size: 2
  opt: sgd
  lr: 0.01
  lr_batch: 16
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_milestones: [16, 22]
  warmup_epochs: 0.135  # 1,000 steps of COCO
  freeze: [backbone.body.conv1, backbone.body.layer1, "*.bn?", "*.downsample.1"]

departures:
  - An image's longer side has 800 pixels. torchvision gives the shorter one 800, and the longer up to 1,333.
  - Images without objects also train, and the points in crowds are ignored.

finetune:
  epochs: 10
  batch_size: 2
  opt: sgd
  lr: 0.0025
  lr_batch: 2
  warmup_steps: 100

sample:
  image_size: 64
  letterbox: false
  augment: none
  total_steps: 128
  batch_size: 8
  opt: adamw
  lr: 0.003
  lr_batch: 8
  lr_scheduler: cosine
  warmup_steps: 5
  options: &small {backbone_width: 4, fpn_width: 64}
  threshold: 12

verify:
  image_size: 96
  options: *small
  source: torchvision:fcos_resnet50_fpn

renames:  # torchvision's files have the names of its releases before 0.13
  backbone.fpn.inner_blocks.{n}: backbone.fpn.inner_blocks.{n}.0
  backbone.fpn.layer_blocks.{n}: backbone.fpn.layer_blocks.{n}.0

init:
  "backbone.body.*.bn3.weight": zeros  # each bottleneck starts as the identity
  "backbone.body.*conv?.weight": he_normal
  "*.downsample.0.weight": he_normal
  "*": native

memory:
  base_mb: 1500
  sample_mb: 1980

published:
  - metric: map
    value: 39.2
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/detection/fcos.py
    note: torchvision's COCO_V1 weights on COCO 2017 val, trained with this recipe but at its larger image size
