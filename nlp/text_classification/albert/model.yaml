format: 1
title: ALBERT for GLUE
description: >
  Classifies a sentence or a pair with ALBERT-Base v2, whose 12 layers share one set of weights, over narrow
  embeddings.
task: text_classification
paper: https://arxiv.org/abs/1909.11942
parameters: 11685122
dataset:
  name: GLUE SST-2
  url: https://gluebenchmark.com/tasks
  classes: 2
pretrained: hf:albert/albert-base-v2
starts_from: pretrained
head: classifier
backbone: albert
transformers: AlbertForSequenceClassification

# The names are those of transformers' config.json, whose values replace these with --weights.
options:
  vocab_size: 30000
  embedding_size: 128
  hidden_size: 768
  num_hidden_layers: 12
  num_attention_heads: 12
  intermediate_size: 3072
  max_position_embeddings: 512
  type_vocab_size: 2
  num_hidden_groups: 1
  inner_group_num: 1
  hidden_act: gelu_new
  layer_norm_eps: 1.0e-12
  hidden_dropout_prob: 0.0
  attention_probs_dropout_prob: 0.0
  classifier_dropout_prob: 0.1

# The paper's recipe, whose 20,935 steps are ten epochs.
recipe:
  max_length: 128
  epochs: 10
  batch_size: 32
  lr: 1e-5
  lr_batch: 32
  opt_eps: 1e-6
  weight_decay: 0.01
  clip_grad: 1
  warmup_epochs: 0.6
  opt: adamw
  decay_norm_and_bias: false
  lr_scheduler: linear

departures:
  - Texts are cut at 128 tokens, and not at 512.

finetune:
  epochs: 3
  lr: 3e-5

sample:
  max_length: 16
  epochs: 2
  batch_size: 16
  lr: 0.001
  lr_batch: 16
  options: &small
    vocab_size: 1024
    hidden_size: 64
    num_attention_heads: 4
    intermediate_size: 128
    embedding_size: 32
  threshold: 90

verify:
  options: *small

init:
  "*.bias": zeros
  "*[Nn]orm.weight": ones
  "*": normal_0.02

memory:
  base_mb: 1300
  sample_mb: 180

published:
  - metric: accuracy
    value: 92.9
    source: https://huggingface.co/albert/albert-base-v2
    note: the authors', on SST-2's development set, from a recipe like this one with longer texts
