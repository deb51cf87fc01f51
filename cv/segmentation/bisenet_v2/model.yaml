format: 1
title: BiSeNetV2
description: >
  Semantic segmentation in real time: a wide, shallow branch keeps the detail, and a narrow, deep one finds the
  meaning. It needs at least two images in a batch.
task: segmentation
aliases: [BiSeNetV2]
paper: https://arxiv.org/abs/2004.02147
parameters: 3358883
dataset:
  name: Cityscapes
  url: https://www.cityscapes-dataset.com/
  classes: 19
pretrained: https://download.openmmlab.com/mmsegmentation/v0.5/bisenetv2/bisenetv2_fcn_4x4_1024x1024_160k_cityscapes/bisenetv2_fcn_4x4_1024x1024_160k_cityscapes_20210902_015551-bcf10f09.pth
head: head
least_batch: 2

# MMSegmentation's recipe.
recipe:
  image_size: 1024
  total_steps: 160000
  batch_size: 4
  opt: sgd
  lr: 0.05
  lr_batch: 16
  momentum: 0.9
  weight_decay: 5e-4
  lr_scheduler: linear
  lr_floor: 0.002
  warmup_steps: 1000

departures:
  - The learning rate falls in a line, and not with a power of 0.9.
  - Its random scaling is a plain crop, and images are stretched to a square.
  - It has none of the four booster heads, and colours are not changed.
  - The classes are those that your masks hold. The source's 19 are those of Cityscapes' `labelTrainIds` masks.

finetune:
  image_size: 512
  epochs: 20
  batch_size: 8

sample:
  image_size: 64
  augment: none
  total_steps: 60
  batch_size: 8
  opt: adamw
  lr: 0.003
  lr_batch: 8
  warmup_steps: 3
  threshold: 35

renames:  # MMSegmentation's
  backbone.detail.detail_branch.{s}.{n}.conv: detail.{s}.{n}.0
  backbone.detail.detail_branch.{s}.{n}.bn: detail.{s}.{n}.1
  backbone.semantic.stage1.conv_first.conv: stem.first.0
  backbone.semantic.stage1.conv_first.bn: stem.first.1
  backbone.semantic.stage1.convs.0.conv: stem.narrow.0
  backbone.semantic.stage1.convs.0.bn: stem.narrow.1
  backbone.semantic.stage1.convs.1.conv: stem.halve.0
  backbone.semantic.stage1.convs.1.bn: stem.halve.1
  backbone.semantic.stage1.fuse_last.conv: stem.fuse.0
  backbone.semantic.stage1.fuse_last.bn: stem.fuse.1
  backbone.semantic.stage{s}.{b}.conv1.conv: semantic.{s-2}.{b}.gather.0
  backbone.semantic.stage{s}.{b}.conv1.bn: semantic.{s-2}.{b}.gather.1
  backbone.semantic.stage{s}.{b}.dwconv.{n}.conv: semantic.{s-2}.{b}.expand.{n}.0
  backbone.semantic.stage{s}.{b}.dwconv.{n}.bn: semantic.{s-2}.{b}.expand.{n}.1
  backbone.semantic.stage{s}.{b}.conv2.0.conv: semantic.{s-2}.{b}.project.0
  backbone.semantic.stage{s}.{b}.conv2.0.bn: semantic.{s-2}.{b}.project.1
  backbone.semantic.stage{s}.{b}.shortcut.0.depthwise_conv.conv: semantic.{s-2}.{b}.shortcut.0.0
  backbone.semantic.stage{s}.{b}.shortcut.0.depthwise_conv.bn: semantic.{s-2}.{b}.shortcut.0.1
  backbone.semantic.stage{s}.{b}.shortcut.0.pointwise_conv.conv: semantic.{s-2}.{b}.shortcut.1.0
  backbone.semantic.stage{s}.{b}.shortcut.0.pointwise_conv.bn: semantic.{s-2}.{b}.shortcut.1.1
  backbone.semantic.stage4_CEBlock.gap.1: context.norm
  backbone.semantic.stage4_CEBlock.conv_gap.conv: context.embed.0
  backbone.semantic.stage4_CEBlock.conv_gap.bn: context.embed.1
  backbone.semantic.stage4_CEBlock.conv_last.conv: context.fuse.0
  backbone.semantic.stage4_CEBlock.conv_last.bn: context.fuse.1
  backbone.bga.detail_dwconv.0.depthwise_conv.conv: aggregation.fine.0.0
  backbone.bga.detail_dwconv.0.depthwise_conv.bn: aggregation.fine.0.1
  backbone.bga.detail_dwconv.0.pointwise_conv.conv: aggregation.fine.1
  backbone.bga.semantic_dwconv.0.depthwise_conv.conv: aggregation.coarse_gate.0.0
  backbone.bga.semantic_dwconv.0.depthwise_conv.bn: aggregation.coarse_gate.0.1
  backbone.bga.semantic_dwconv.0.pointwise_conv.conv: aggregation.coarse_gate.1
  backbone.bga.detail_down.0.conv: aggregation.coarse.0.0
  backbone.bga.detail_down.0.bn: aggregation.coarse.0.1
  backbone.bga.semantic_conv.0.conv: aggregation.fine_gate.0
  backbone.bga.semantic_conv.0.bn: aggregation.fine_gate.1
  backbone.bga.conv.conv: aggregation.fuse.0
  backbone.bga.conv.bn: aggregation.fuse.1
  decode_head.convs.0.conv: widen.0
  decode_head.convs.0.bn: widen.1
  decode_head.conv_seg: head

init:
  "*.0.weight": he_normal

memory:
  base_mb: 1000
  sample_mb: 1830

published:
  - metric: miou
    value: 73.21
    source: https://github.com/open-mmlab/mmsegmentation/blob/v1.2.2/configs/bisenetv2/README.md
    note: MMSegmentation's weights, trained with this recipe but for its departures
