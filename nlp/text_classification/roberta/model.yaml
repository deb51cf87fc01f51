format: 1
title: RoBERTa for GLUE
description: >
  Classifies a sentence or a pair with RoBERTa-Base, which has BERT's layers, byte-level tokens and no segments.
  XLM-RoBERTa's weights fit it too.
task: text_classification
paper: https://arxiv.org/abs/1907.11692
parameters: 124647170
dataset:
  name: GLUE SST-2
  url: https://gluebenchmark.com/tasks
  classes: 2
pretrained: hf:FacebookAI/roberta-base
starts_from: pretrained
head: classifier.out_proj
backbone: roberta
transformers: RobertaForSequenceClassification

# The names are those of transformers' config.json, whose values replace these with --weights.
options:
  vocab_size: 50265
  hidden_size: 768
  num_hidden_layers: 12
  num_attention_heads: 12
  intermediate_size: 3072
  max_position_embeddings: 512  # the file's 514, less two that no token gets
  type_vocab_size: 1
  pad_token_id: 1
  hidden_act: gelu
  layer_norm_eps: 1.0e-5
  hidden_dropout_prob: 0.1
  attention_probs_dropout_prob: 0.1

# fairseq's recipe.
recipe:
  max_length: 128
  epochs: 10
  batch_size: 32
  lr: 1e-5
  lr_batch: 32
  opt_betas: [0.9, 0.98]
  opt_eps: 1e-6
  weight_decay: 0.1
  warmup_epochs: 0.6
  opt: adamw
  decay_norm_and_bias: false
  lr_scheduler: linear

departures:
  - Biases and norms have no weight decay, and texts are cut at 128 tokens.

finetune:
  epochs: 3
  lr: 3e-5

sample:
  max_length: 16
  epochs: 2
  batch_size: 16
  lr: 0.002
  lr_batch: 16
  options: &small
    vocab_size: 1024
    hidden_size: 64
    num_hidden_layers: 2
    num_attention_heads: 4
    intermediate_size: 128
  threshold: 90

verify:
  options: *small

init:
  "*.bias": zeros
  "*[Nn]orm.weight": ones
  "*": normal_0.02

memory:
  base_mb: 3300
  sample_mb: 120

published:
  - metric: accuracy
    value: 94.8
    source: https://huggingface.co/FacebookAI/roberta-base
    note: the authors', on SST-2's development set, with this recipe but for its departures
