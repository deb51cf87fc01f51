# Generated from model.yaml (cd33aa34). Edit it freely: `make index` then leaves it alone.
# Llama. docs/reference/benchmark-yaml.md lists every key.

pytorch_config:
    data_url: None            # a folder with Alpaca, or other data; None: synthetic
    batch_size: None          # over all cards; None: 8 a card, or what fits
    epoches: None             # None: 3; on synthetic data, a short run
    max_train_steps: None     # stop at this step
    lr: None                  # None: 2e-05
    mode: train_and_evaluate  # or train, or evaluate
    ckpt_path: None           # what to evaluate: a checkpoint or a job folder
    device_group_1p: None     # such as 0; None: the first cards
    device_group_2p: None     # such as 0 1
    device_group_4p: None     # such as 0 1 2 3
    mpirun_ip: None           # for -hw cluster, as host:cards,host:cards
    docker_image: None        # for -docker, as name:tag
    max_seq_length: None      # None: 1024

paddlepaddle_config:
    data_url: None            # a folder with Alpaca, or other data; None: synthetic
    batch_size: None          # for each card; None: 8 a card, or what fits
    epoches: None             # None: 3; on synthetic data, a short run
    max_train_steps: None     # stop at this step
    lr: None                  # None: 2e-05
    mode: train_and_evaluate  # or train, or evaluate
    ckpt_path: None           # what to evaluate: a checkpoint or a job folder
    device_group_1p: None     # such as 0; None: the first cards
    device_group_2p: None     # such as 0 1
    device_group_4p: None     # such as 0 1 2 3
    mpirun_ip: None           # for -hw cluster, as host:cards,host:cards
    docker_image: None        # for -docker, as name:tag
    max_seq_length: None      # None: 1024

mindspore_config:
    data_url: None            # a folder with Alpaca, or other data; None: synthetic
    batch_size: None          # for each card; None: 8 a card, or what fits
    epoches: None             # None: 3; on synthetic data, a short run
    max_train_steps: None     # stop at this step
    lr: None                  # None: 2e-05
    mode: train_and_evaluate  # or train, or evaluate
    ckpt_path: None           # what to evaluate: a checkpoint or a job folder
    device_group_1p: None     # such as 0; None: the first cards
    device_group_2p: None     # such as 0 1
    device_group_4p: None     # such as 0 1 2 3
    mpirun_ip: None           # for -hw cluster, as host:cards,host:cards
    docker_image: None        # for -docker, as name:tag
    max_seq_length: None      # None: 1024
