format: 1
title: PSPNet
description: >
  Semantic segmentation: a dilated ResNet50's features, joined with their means over grids of 1, 2, 3 and 6 cells
  a side. It needs at least two images in a batch.
task: segmentation
paper: https://arxiv.org/abs/1612.01105
parameters: 46592597
dataset:
  name: PASCAL VOC 2012
  url: http://host.robots.ox.ac.uk/pascal/VOC/voc2012/
  classes: 21
pretrained: https://download.openmmlab.com/mmsegmentation/v0.5/pspnet/pspnet_r50b-d8_512x1024_80k_cityscapes/pspnet_r50b-d8_512x1024_80k_cityscapes_20201225_094315-6344287a.pth
starts_from: hf:timm/resnet50.tv_in1k
head: classifier.score
least_batch: 2
backbone: backbone

options:
  backbone_depth: 50  # or 18, 34, 101; timm's weights set it
  width: 64  # of the backbone's first convolution

# MMSegmentation's recipe.
recipe:
  image_size: 512
  total_steps: 20000
  batch_size: 4
  opt: sgd
  lr: 0.01
  lr_batch: 16
  momentum: 0.9
  weight_decay: 5e-4
  lr_scheduler: linear
  lr_floor: 0.01

departures:
  - The learning rate falls in a line, and not with a power of 0.9.
  - Its random scaling is a plain crop, and images are stretched to a square.
  - It has no auxiliary head, and colours are not changed.
  - The backbone starts with one 7x7 convolution, and not with three 3x3 ones.
  - The source's 20,000 steps are for the 10,582 images that have SBD's masks. VOC 2012 alone has 1,464.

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

renames:  # MMSegmentation's
  decode_head.psp_modules.{n}.1.conv: classifier.levels.{n}.narrow.0
  decode_head.psp_modules.{n}.1.bn: classifier.levels.{n}.narrow.1
  decode_head.bottleneck.conv: classifier.fuse.0
  decode_head.bottleneck.bn: classifier.fuse.1
  decode_head.conv_seg: classifier.score

init:
  "backbone.*.bn3.weight": zeros  # each bottleneck starts as the identity
  "backbone.*conv?.weight": he_normal
  "*.downsample.0.weight": he_normal

memory:
  base_mb: 1600
  sample_mb: 1710

published:
  - metric: miou
    value: 76.78
    source: https://github.com/open-mmlab/mmsegmentation/blob/v1.2.2/configs/pspnet/README.md
    note: MMSegmentation's weights, trained with this recipe but for its departures
