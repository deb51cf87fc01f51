format: 1
title: RT-DETR
description: >
  The real-time DETR on ResNet50-vd: attention on the coarsest scale alone, convolutions across the three, and 300
  queries that start from the likeliest cells. It needs no NMS. --finetune starts from its COCO weights.
task: detection
aliases: [rtdetr, rtdetr_r50vd]
paper: https://arxiv.org/abs/2304.08069
parameters: 42944620
dataset:
  name: COCO 2017
  url: https://cocodataset.org/#download
  classes: 80
pretrained: hf:PekingU/rtdetr_r50vd
starts_from: hf:timm/resnet50d.ra2_in1k
head: model.decoder.class_embed, model.enc_score_head, model.denoising_class_embed
backbone: model.backbone.model
libraries: [torch>=2.6, "transformers>=5.2,<6", scipy>=1.5]  # earlier releases have other names for the layers

options:
  backbone_width: 64
  backbone_blocks: [3, 4, 6, 3]
  backbone_lr_factor: 0.1
  # The rest are transformers' own.
  encoder_hidden_dim: 256
  encoder_attention_heads: 8
  encoder_ffn_dim: 1024
  d_model: 256
  num_queries: 300
  num_denoising: 100
  decoder_layers: 6
  decoder_attention_heads: 8
  decoder_ffn_dim: 1024

# The paper's optimizer and length.
recipe:
  image_size: 640
  mean: [0, 0, 0]
  std: [1, 1, 1]
  scale_jitter: 0.5
  epochs: 72
  batch_size: 4
  opt: adamw
  lr: 1e-4
  lr_batch: 16
  weight_decay: 1e-4
  decay_norm_and_bias: false
  clip_grad: 0.1
  ema: 0.9999
  lr_scheduler: constant
  warmup_epochs: 0.27  # 2,000 steps of COCO
  freeze: [model.backbone.model.embedder, "*.normalization"]

departures:
  - The backbone starts from timm's ResNet50-D. The paper's is the same network, but distilled on ImageNet.
  - Its zooms, crops and changes of input size are a scale jitter and plain crops, and its colour changes are left out.

finetune:
  scale_jitter: 0.25
  augment: flip
  epochs: 20
  batch_size: 4
  lr: 1e-4
  weight_decay: 1e-4
  ema: 0
  warmup_steps: 100

sample:
  image_size: 64
  scale_jitter: 0
  augment: none
  total_steps: 128
  batch_size: 8
  lr: 0.005
  lr_batch: 8
  ema: 0
  lr_scheduler: cosine
  warmup_steps: 5
  options: &tiny
    backbone_width: 4
    backbone_blocks: [1, 1, 1, 1]
    backbone_lr_factor: 1
    encoder_hidden_dim: 16
    encoder_attention_heads: 2
    encoder_ffn_dim: 32
    d_model: 32
    num_queries: 12
    num_denoising: 4
    decoder_layers: 1
    decoder_attention_heads: 2
    decoder_ffn_dim: 32
  threshold: 11

verify:
  image_size: 128
  source: transformers:RTDetrForObjectDetection
  options: *tiny

renames:  # the Hub's files have the names of transformers 4
  model.encoder.encoder.{n}.layers.{m}.self_attn.out_proj: model.encoder.aifi.{n}.layers.{m}.self_attn.o_proj
  model.encoder.encoder.{n}.layers.{m}.fc{k}: model.encoder.aifi.{n}.layers.{m}.mlp.fc{k}
  model.encoder.encoder: model.encoder.aifi
  model.decoder.layers.{n}.self_attn.out_proj: model.decoder.layers.{n}.self_attn.o_proj
  model.decoder.layers.{n}.fc{k}: model.decoder.layers.{n}.mlp.fc{k}
  # timm's resnet50d, as the backbone
  conv1.0: model.backbone.model.embedder.embedder.0.convolution
  conv1.1: model.backbone.model.embedder.embedder.0.normalization
  conv1.3: model.backbone.model.embedder.embedder.1.convolution
  conv1.4: model.backbone.model.embedder.embedder.1.normalization
  conv1.6: model.backbone.model.embedder.embedder.2.convolution
  bn1: model.backbone.model.embedder.embedder.2.normalization
  layer{s}.{b}.conv{k}: model.backbone.model.encoder.stages.{s-1}.layers.{b}.layer.{k-1}.convolution
  layer{s}.{b}.bn{k}: model.backbone.model.encoder.stages.{s-1}.layers.{b}.layer.{k-1}.normalization
  layer1.0.downsample.1: model.backbone.model.encoder.stages.0.layers.0.shortcut.convolution
  layer1.0.downsample.2: model.backbone.model.encoder.stages.0.layers.0.shortcut.normalization
  layer{s}.0.downsample.1: model.backbone.model.encoder.stages.{s-1}.layers.0.shortcut.1.convolution
  layer{s}.0.downsample.2: model.backbone.model.encoder.stages.{s-1}.layers.0.shortcut.1.normalization

init:
  "*norm.weight": ones
  "*.normalization.weight": ones
  "*_input_proj.?.1.weight": ones
  "*.convolution.weight": he_normal
  "*.sampling_offsets.*": native
  "*.attention_weights.*": zeros
  "*bbox_*.layers.2.*": zeros  # each box starts as its anchor
  "*.class_embed.*.bias": prior_0.01
  "*.enc_score_head.bias": prior_0.01
  "*.denoising_class_embed.weight": native

memory:
  base_mb: 1800
  sample_mb: 1600

published:
  - metric: map
    value: 53.1
    source: https://github.com/lyuwenyu/RT-DETR/blob/00b5299b73ccc2410338f2d2f999befc99acac29/rtdetr_pytorch/README.md
    note: rtdetr_r50vd on COCO 2017 val at 640 pixels, with this recipe's optimizer and length but the distilled backbone and the paper's augmentation
