format: 1
title: DistilBERT for GLUE
description: >
  Classifies a sentence or a pair with DistilBERT, which has half of BERT-Base's layers, and no segments.
task: text_classification
paper: https://arxiv.org/abs/1910.01108
parameters: 66955010
dataset:
  name: GLUE SST-2
  url: https://gluebenchmark.com/tasks
  classes: 2
pretrained: hf:distilbert/distilbert-base-uncased
starts_from: pretrained
head: classifier
backbone: distilbert
transformers: DistilBertForSequenceClassification

# The names are those of transformers' config.json, whose values replace these with --weights.
options:
  vocab_size: 30522
  dim: 768
  n_layers: 6
  n_heads: 12
  hidden_dim: 3072
  max_position_embeddings: 512
  pad_token_id: 0
  activation: gelu
  dropout: 0.1
  attention_dropout: 0.1
  seq_classif_dropout: 0.2

# The recipe of Hugging Face's distilbert-base-uncased-finetuned-sst-2-english.
recipe:
  max_length: 128
  epochs: 3
  batch_size: 32
  lr: 1e-5
  lr_batch: 32
  weight_decay: 0
  clip_grad: 1
  warmup_steps: 600
  opt: adamw
  decay_norm_and_bias: false
  lr_scheduler: linear

departures:
  - Its card names no weight decay, clipping or schedule, so these are the defaults of transformers' GLUE script.

finetune:
  epochs: 3
  lr: 3e-5
  warmup_epochs: 0.3

sample:
  max_length: 16
  epochs: 2
  batch_size: 16
  lr: 0.002
  lr_batch: 16
  warmup_steps: 5
  options: &small
    vocab_size: 1024
    dim: 64
    n_layers: 2
    n_heads: 4
    hidden_dim: 128
  threshold: 90

verify:
  options: *small

init:
  "*.bias": zeros
  "*[Nn]orm.weight": ones
  "*": normal_0.02

memory:
  base_mb: 2200
  sample_mb: 60

published:
  - metric: accuracy
    value: 91.3
    source: https://huggingface.co/distilbert/distilbert-base-uncased-finetuned-sst-2-english
    note: Hugging Face's weights, on SST-2's development set, trained with this recipe
