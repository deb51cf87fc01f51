format: 1
title: DETR
description: >
  A transformer over ResNet50's features, whose 100 queries each give one object or none, with no anchors and no NMS.
  --finetune starts from its COCO weights.
task: detection
aliases: [detr_resnet50]
paper: https://arxiv.org/abs/2005.12872
parameters: 41443477  # without the two layers that cannot learn; see model.py
dataset:
  name: COCO 2017
  url: https://cocodataset.org/#download
  classes: 80
pretrained: hf:facebook/detr-resnet-50
starts_from: hf:timm/resnet50.tv_in1k
head: class_labels_classifier
backbone: model.backbone.model
libraries: [torch>=2.6, "transformers>=5.2,<6", scipy>=1.5]  # earlier releases have other names for the layers

options:
  backbone_depth: 50
  backbone_width: 64
  backbone_lr_factor: 0.1
  dropout_rate: 0.1
  # The rest are transformers' own.
  num_queries: 100
  d_model: 256
  encoder_layers: 6
  encoder_attention_heads: 8
  encoder_ffn_dim: 2048
  decoder_layers: 6
  decoder_attention_heads: 8
  decoder_ffn_dim: 2048

# The paper's shorter schedule.
recipe:
  image_size: 1333
  letterbox: true
  short_side: 800
  scale_jitter: 0.4
  epochs: 300
  batch_size: 4
  opt: adamw
  lr: 1e-4
  lr_batch: 64
  weight_decay: 1e-4
  clip_grad: 0.1
  lr_scheduler: step
  lr_step_size: 200
  freeze: ["*.model.conv1", "*.layer1", "*.bn?", "*.downsample.1"]

departures:
  - The paper's choice among scales is a jitter here, and its crops are plain crops.
  - The class layer has ten times the learning rate.
  - An image's class loss counts by its number of objects, so that the split into batches changes no loss.

# For a few hundred images.
finetune:
  image_size: 384
  letterbox: false
  scale_jitter: 0
  augment: flip
  epochs: 8
  batch_size: 2
  lr: 1e-4
  weight_decay: 1e-4
  warmup_steps: 30
  freeze: ["*.model.conv1", "*.layer[123]", "*.bn?", "*.downsample.1"]
  options: {backbone_lr_factor: 0.3, dropout_rate: 0}

sample:
  image_size: 64
  letterbox: false
  scale_jitter: 0
  augment: none
  total_steps: 512
  batch_size: 8
  lr: 0.001
  lr_batch: 8
  lr_scheduler: cosine
  warmup_steps: 10
  options: &tiny
    backbone_depth: 18
    backbone_width: 8
    backbone_lr_factor: 1
    dropout_rate: 0
    num_queries: 6
    d_model: 32
    encoder_layers: 1
    encoder_attention_heads: 2
    encoder_ffn_dim: 64
    decoder_layers: 2
    decoder_attention_heads: 2
    decoder_ffn_dim: 64
  threshold: 5

verify:
  source: transformers:DetrForObjectDetection
  options: *tiny

renames:  # the Hub's files have the names of transformers 4
  model.backbone.conv_encoder.model: model.backbone.model
  model.encoder.layers.{n}.self_attn.out_proj: model.encoder.layers.{n}.self_attn.o_proj
  model.encoder.layers.{n}.fc{k}: model.encoder.layers.{n}.mlp.fc{k}
  model.decoder.layers.{n}.self_attn.out_proj: model.decoder.layers.{n}.self_attn.o_proj
  model.decoder.layers.{n}.encoder_attn.out_proj: model.decoder.layers.{n}.encoder_attn.o_proj
  model.decoder.layers.{n}.fc{k}: model.decoder.layers.{n}.mlp.fc{k}

init:
  "model.backbone.*conv?.weight": he_normal
  "*.downsample.0.weight": he_normal
  "model.??coder.*_proj.weight": xavier_uniform
  "*.mlp.fc?.weight": xavier_uniform
  "*.query_position_embeddings.weight": native

memory:
  base_mb: 1800
  sample_mb: 2600

published:
  - metric: map
    value: 42.0
    source: https://github.com/facebookresearch/detr/blob/007893f393815ebe947b846d5495b772d13c2060/README.md
    note: the published weights on COCO 2017 val, trained for 500 epochs and not for this recipe's 300
