# Generated from model.yaml (f2a47374). Edit it freely: `make index` then leaves it alone.
# DETR. docs/reference/benchmark-yaml.md lists every key.

pytorch_config:
    data_url: None            # a folder with COCO 2017, or other data; None: synthetic
    batch_size: None          # over all cards; None: 4 a card, or what fits
    epoches: None             # None: 300; on synthetic data, a short run
    max_train_steps: None     # stop at this step
    lr: None                  # None: 0.0001 at a global batch of 64, scaled
    mode: train_and_evaluate  # or train, or evaluate
    ckpt_path: None           # what to evaluate: a checkpoint or a job folder
    device_group_1p: None     # such as 0; None: the first cards
    device_group_2p: None     # such as 0 1
    device_group_4p: None     # such as 0 1 2 3
    mpirun_ip: None           # for -hw cluster, as host:cards,host:cards
    docker_image: None        # for -docker, as name:tag
