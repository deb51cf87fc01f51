format: 1
title: YOLOX-S
description: >
  A one-stage detector without anchors, with separate branches for boxes and classes. Each object takes the cells
  that find it best. Its images' side must be even.
task: detection
aliases: [yolox_s]
paper: https://arxiv.org/abs/2107.08430
parameters: 8968255
dataset:
  name: COCO 2017
  url: https://cocodataset.org/#download
  classes: 80
no_pretrained: The authors' yolox_s.pth fits it, but has no hash that a download could be checked against.
head: heads.0.score, heads.1.score, heads.2.score

options:
  width: 32  # of the first convolution; M, L and X have 48, 64 and 80
  depth: 1  # the bottlenecks of the shortest stage; M, L and X have 2, 3 and 4
  most_objects: 120  # of a training image

# The authors' optimizer and length.
recipe:
  image_size: 640
  mean: [0, 0, 0]
  std: [0.00392156863, 0.00392156863, 0.00392156863]  # the network takes pixels from 0 to 255
  letterbox: true
  augment: flip
  mosaic: 1
  scale_jitter: 0.5
  epochs: 300
  batch_size: 8
  opt: sgd
  lr: 0.01
  lr_batch: 64
  momentum: 0.9
  weight_decay: 5e-4
  decay_norm_and_bias: false
  lr_scheduler: cosine
  lr_floor: 0.05
  warmup_epochs: 5
  ema: 0.9998

departures:
  - Images are not mixed, rotated, sheared or recoloured, and they train at one size.
  - The last 15 epochs keep the mosaic, and have no L1 loss.
  - The padding is black, and not gray.
  - The momentum is the plain one, the warm-up is linear, and running statistics have a momentum of 0.1 and not of 0.03.

finetune:
  epochs: 20
  batch_size: 8
  mosaic: 0

sample:
  image_size: 64
  letterbox: false
  augment: none
  total_steps: 128
  batch_size: 8
  opt: adamw
  lr: 0.01
  lr_batch: 8
  lr_scheduler: cosine
  warmup_steps: 5
  mosaic: 0
  scale_jitter: 0
  ema: 0
  options: &small {width: 4, most_objects: 8}
  threshold: 20

verify:
  image_size: 96
  options: *small

renames:  # the authors'
  backbone.backbone.stem.conv.conv: backbone.stem.conv.0
  backbone.backbone.stem.conv.bn: backbone.stem.conv.1
  backbone.backbone.dark{s}.0.conv: backbone.dark{s}.0.0
  backbone.backbone.dark{s}.0.bn: backbone.dark{s}.0.1
  backbone.backbone.dark{s}.{n}.conv{c}.conv: backbone.dark{s}.{n}.conv{c}.0
  backbone.backbone.dark{s}.{n}.conv{c}.bn: backbone.dark{s}.{n}.conv{c}.1
  backbone.backbone.dark{s}.{n}.m.{b}.conv{c}.conv: backbone.dark{s}.{n}.m.{b}.conv{c}.0
  backbone.backbone.dark{s}.{n}.m.{b}.conv{c}.bn: backbone.dark{s}.{n}.m.{b}.conv{c}.1
  backbone.lateral_conv0.conv: neck.narrow5.0
  backbone.lateral_conv0.bn: neck.narrow5.1
  backbone.reduce_conv1.conv: neck.narrow4.0
  backbone.reduce_conv1.bn: neck.narrow4.1
  backbone.bu_conv2.conv: neck.halve3.0
  backbone.bu_conv2.bn: neck.halve3.1
  backbone.bu_conv1.conv: neck.halve4.0
  backbone.bu_conv1.bn: neck.halve4.1
  backbone.C3_p{n}.conv{c}.conv: neck.down{n}.conv{c}.0
  backbone.C3_p{n}.conv{c}.bn: neck.down{n}.conv{c}.1
  backbone.C3_p{n}.m.{b}.conv{c}.conv: neck.down{n}.m.{b}.conv{c}.0
  backbone.C3_p{n}.m.{b}.conv{c}.bn: neck.down{n}.m.{b}.conv{c}.1
  backbone.C3_n{n}.conv{c}.conv: neck.up{n+1}.conv{c}.0
  backbone.C3_n{n}.conv{c}.bn: neck.up{n+1}.conv{c}.1
  backbone.C3_n{n}.m.{b}.conv{c}.conv: neck.up{n+1}.m.{b}.conv{c}.0
  backbone.C3_n{n}.m.{b}.conv{c}.bn: neck.up{n+1}.m.{b}.conv{c}.1
  head.stems.{n}.conv: heads.{n}.stem.0
  head.stems.{n}.bn: heads.{n}.stem.1
  head.cls_convs.{n}.{c}.conv: heads.{n}.what.{c}.0
  head.cls_convs.{n}.{c}.bn: heads.{n}.what.{c}.1
  head.reg_convs.{n}.{c}.conv: heads.{n}.where.{c}.0
  head.reg_convs.{n}.{c}.bn: heads.{n}.where.{c}.1
  head.cls_preds.{n}: heads.{n}.score
  head.reg_preds.{n}: heads.{n}.box
  head.obj_preds.{n}: heads.{n}.objectness

init:
  "*.score.bias": prior_0.01
  "*.objectness.bias": prior_0.01

memory:
  base_mb: 1100
  sample_mb: 570

published:
  - metric: map
    value: 40.5
    source: https://github.com/Megvii-BaseDetection/YOLOX
    note: the authors' weights on COCO 2017 val, trained with their own augmentation and not with this recipe's
