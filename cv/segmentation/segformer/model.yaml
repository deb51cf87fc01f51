format: 1
title: SegFormer-B0
description: >
  Semantic segmentation with a transformer in four stages, and a decoder of dense layers that joins them. Its
  images need at least 64 pixels.
task: segmentation
aliases: [segformer_b0]
paper: https://arxiv.org/abs/2105.15203
parameters: 3752694
dataset:
  name: ADE20K
  url: http://sceneparsing.csail.mit.edu/
  classes: 150
pretrained: hf:nvidia/mit-b0
starts_from: pretrained
head: decode_head.classifier
backbone: segformer
libraries: ["transformers>=5.27,<6"]

# The names are those of transformers' config.json, whose values replace these with --weights.
options:
  hidden_sizes: [32, 64, 160, 256]
  depths: [2, 2, 2, 2]
  decoder_hidden_size: 256

# MMSegmentation's recipe.
recipe:
  image_size: 512
  total_steps: 160000
  batch_size: 8
  opt: adamw
  lr: 6e-5
  head_lr: 6e-4
  lr_batch: 16
  weight_decay: 0.01
  decay_norm_and_bias: false
  lr_scheduler: linear
  warmup_steps: 1500

departures:
  - Its random scaling is a plain crop, colours are not changed, and images are stretched to a square.
  - Biases have no weight decay.
  - The source ignores ADE20K's label 0. Here it is one more class, unless your masks have 255 there.

finetune:
  epochs: 20

sample:
  image_size: 64
  augment: none
  total_steps: 80
  batch_size: 8
  opt: adamw
  lr: 0.001
  head_lr: 0.005
  lr_batch: 8
  warmup_steps: 3
  threshold: 35

verify:
  source: transformers:SegformerForSemanticSegmentation

renames:  # transformers' files have the names of its releases before 5
  segformer.encoder.patch_embeddings.{s}: segformer.stages.{s}.patch_embeddings
  segformer.encoder.layer_norm.{s}: segformer.stages.{s}.layer_norm
  segformer.encoder.block.{s}.{b}.attention.self.query: segformer.stages.{s}.blocks.{b}.attention.q_proj
  segformer.encoder.block.{s}.{b}.attention.self.key: segformer.stages.{s}.blocks.{b}.attention.k_proj
  segformer.encoder.block.{s}.{b}.attention.self.value: segformer.stages.{s}.blocks.{b}.attention.v_proj
  segformer.encoder.block.{s}.{b}.attention.output.dense: segformer.stages.{s}.blocks.{b}.attention.o_proj
  segformer.encoder.block.{s}.{b}.attention.self.sr: segformer.stages.{s}.blocks.{b}.attention.sequence_reduction.sequence_reduction
  segformer.encoder.block.{s}.{b}.attention.self.layer_norm: segformer.stages.{s}.blocks.{b}.attention.sequence_reduction.layer_norm
  segformer.encoder.block.{s}.{b}.layer_norm_1: segformer.stages.{s}.blocks.{b}.layernorm_before
  segformer.encoder.block.{s}.{b}.layer_norm_2: segformer.stages.{s}.blocks.{b}.layernorm_after
  segformer.encoder.block.{s}.{b}.mlp.dense1: segformer.stages.{s}.blocks.{b}.mlp.fc1
  segformer.encoder.block.{s}.{b}.mlp.dwconv: segformer.stages.{s}.blocks.{b}.mlp.dwconv
  segformer.encoder.block.{s}.{b}.mlp.dense2: segformer.stages.{s}.blocks.{b}.mlp.fc2
  decode_head.linear_c.{s}: decode_head.linear_projections.{s}

init:
  "*": native

memory:
  base_mb: 1100
  sample_mb: 1380

published:
  - metric: miou
    value: 37.41
    source: https://github.com/open-mmlab/mmsegmentation/blob/v1.2.2/configs/segformer/README.md
    note: MMSegmentation's weights, trained with this recipe but for its departures
