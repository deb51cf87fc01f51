format: 1
title: Mask R-CNN
description: >
  Faster R-CNN on ResNet50 with a feature pyramid, and a further head that draws a mask inside each box. --finetune
  starts from torchvision's COCO weights.
task: instance_segmentation
aliases: [maskrcnn_resnet50_fpn]
paper: https://arxiv.org/abs/1703.06870
parameters: 44400693
dataset:
  name: COCO 2017
  url: https://cocodataset.org/#download
  classes: 80
pretrained: https://download.pytorch.org/models/maskrcnn_resnet50_fpn_coco-bf2d0c1e.pth
starts_from: hf:timm/resnet50.tv_in1k
head: roi_heads.box_predictor, roi_heads.mask_predictor.mask_fcn_logits
backbone: backbone.body

options:
  backbone_depth: 50
  backbone_width: 64
  fpn_width: 256
  head_width: 1024
  anchor_size: 32  # on the finest level, in pixels; it doubles on each of the next four
  proposals: 1000  # of an image; twice as many in training
  sampled_proposals: 512  # those of them that train the second stage

# torchvision's reference recipe.
recipe:
  image_size: 1333
  letterbox: true
  short_side: 800
  augment: flip
  epochs: 26
  batch_size: 2
  opt: sgd
  lr: 0.02
  lr_batch: 16
  momentum: 0.9
  weight_decay: 1e-4
  lr_scheduler: step
  lr_milestones: [16, 22]
  warmup_epochs: 0.135  # 1,000 steps of COCO
  freeze: [backbone.body.conv1, backbone.body.layer1, "*.bn?", "*.downsample.1"]

departures:
  - Batches are not grouped by the images' proportions, and images without objects also train.

finetune:
  image_size: 800
  epochs: 10
  batch_size: 2
  opt: sgd
  lr: 0.005
  lr_batch: 2
  weight_decay: 5e-4
  warmup_steps: 100

sample:
  image_size: 64
  letterbox: false
  augment: none
  total_steps: 128
  batch_size: 4
  opt: adamw
  lr: 0.003
  lr_batch: 4
  lr_scheduler: cosine
  warmup_steps: 5
  options: &tiny
    backbone_depth: 18
    backbone_width: 8
    fpn_width: 8
    head_width: 64
    anchor_size: 16
    proposals: 16
    sampled_proposals: 16
  threshold: 4

verify:
  source: torchvision:maskrcnn_resnet50_fpn
  options: *tiny

weights_options:
  norm_eps: norm_eps

renames:  # torchvision's files have the names of its releases before 0.13
  backbone.fpn.inner_blocks.{n}: backbone.fpn.inner_blocks.{n}.0
  backbone.fpn.layer_blocks.{n}: backbone.fpn.layer_blocks.{n}.0
  rpn.head.conv: rpn.head.conv.0.0
  roi_heads.mask_head.mask_fcn1: roi_heads.mask_head.0.0
  roi_heads.mask_head.mask_fcn2: roi_heads.mask_head.1.0
  roi_heads.mask_head.mask_fcn3: roi_heads.mask_head.2.0
  roi_heads.mask_head.mask_fcn4: roi_heads.mask_head.3.0

init:
  "backbone.body.*conv?.weight": he_normal
  "*.downsample.0.weight": he_normal
  "*": native

memory:
  base_mb: 1500
  sample_mb: 3200

published:
  - metric: mask_map
    value: 34.6
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/detection/mask_rcnn.py
    note: torchvision's COCO_V1 weights on COCO 2017 val, trained with this recipe at a global batch of 16
  - metric: box_map
    value: 37.9
    source: https://github.com/pytorch/vision/blob/main/torchvision/models/detection/mask_rcnn.py
    note: torchvision's COCO_V1 weights on COCO 2017 val, trained with this recipe at a global batch of 16
