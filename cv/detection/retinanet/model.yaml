format: 1
title: RetinaNet
description: >
  A one-stage detector on ResNet50 with a feature pyramid. It has nine anchors a cell, and a focal loss that keeps
  the easy ones from drowning the rest.
task: detection
aliases: [retinanet_resnet50_fpn]
paper: https://arxiv.org/abs/1708.02002
parameters: 33839924
dataset:
  name: COCO 2017
  url: https://cocodataset.org/#download
  classes: 80
pretrained: https://download.pytorch.org/models/retinanet_resnet50_fpn_coco-eeacb38b.pth
starts_from: hf:timm/resnet50.tv_in1k
head: head.classification_head.cls_logits
backbone: backbone.body

options:
  backbone_depth: 50
  backbone_width: 64
  norm_eps: 1.0e-5  # of the backbone's BatchNorm
  fpn_width: 256
  anchor_size: 32  # on the finest level, in pixels; it doubles on each of the next four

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
  - Images without objects also train, and the anchors in crowds are ignored.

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
  total_steps: 192
  batch_size: 8
  opt: adamw
  lr: 0.002
  lr_batch: 8
  lr_scheduler: cosine
  warmup_steps: 5
  options: &small {backbone_width: 4, fpn_width: 32, anchor_size: 16}
  threshold: 5

verify:
  image_size: 96
  options: *small
  source: torchvision:retinanet_resnet50_fpn

renames:  # torchvision's files have the names of its releases before 0.13
  backbone.fpn.inner_blocks.{n}: backbone.fpn.inner_blocks.{n}.0
  backbone.fpn.layer_blocks.{n}: backbone.fpn.layer_blocks.{n}.0
  head.classification_head.conv.0: head.classification_head.conv.0.0
  head.classification_head.conv.2: head.classification_head.conv.1.0
  head.classification_head.conv.4: head.classification_head.conv.2.0
  head.classification_head.conv.6: head.classification_head.conv.3.0
  head.regression_head.conv.0: head.regression_head.conv.0.0
  head.regression_head.conv.2: head.regression_head.conv.1.0
  head.regression_head.conv.4: head.regression_head.conv.2.0
  head.regression_head.conv.6: head.regression_head.conv.3.0

init:
  "backbone.body.*.bn3.weight": zeros  # each bottleneck starts as the identity
  "backbone.body.*conv?.weight": he_normal
  "*.downsample.0.weight": he_normal
  "head.*.conv.*.weight": fan_in_uniform  # at the full width it is near torchvision's 0.01, and it suits others too
  "*": native

memory:
  base_mb: 1500
  sample_mb: 2030

published:
  - metric: map
    value: 36.4
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/detection/retinanet.py
    note: torchvision's COCO_V1 weights on COCO 2017 val, trained with this recipe but at its larger image size
