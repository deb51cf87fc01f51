format: 1
title: Whole surface
description: >
  A detector that uses every documented hook, function, layer and card key.
task: detection
aliases: [surface]
benchmark_name: Whole-Surface
paper: https://example.org/paper
parameters: 1018
dataset:
  name: Squares
  url: https://example.org/data
  classes: 2
pretrained: hf:example/none
head: head
backbone: stem
transformers: None
options:
  width: 8
  gain: 2.0
  pools: true
  word: plain
  steps: [4, 8]
recipe:
  image_size: 16
  channels: 3
  crop_fraction: 1
  interpolation: bicubic
  mean: [0.5, 0.4, 0.3]
  std: [0.2, 0.3, 0.4]
  epochs: 6
  batch_size: 4
  eval_batch_size: 2
  opt: rmsprop
  lr: 0.001
  lr_batch: 8
  momentum: 0.5
  weight_decay: 0.01
  decay_norm_and_bias: false
  lr_scheduler: step
  lr_step_size: 1
  lr_gamma: 0.5
  warmup_steps: 2
  ema: 0.9
  clip_grad: 5
  augment: crop_flip
sample:
  epochs: 1
  options: {width: 4}
  threshold: 1
finetune:
  epochs: 1
verify:
  image_size: 16
  options: {width: 4}
init:
  "stem.weight": he_normal
  "norm.weight": ones
  "norm.bias": zeros
  "middle.weight": xavier_uniform
  "middle.bias": fan_in_uniform
  "head.weight": normal_0.02
  "head.bias": prior_0.01
  "*": native
memory:
  base_mb: 500
  sample_mb: 1
published:
  - metric: map
    value: 1
    source: https://example.org/paper
    note: made up
