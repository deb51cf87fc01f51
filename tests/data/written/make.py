"""Writes this folder's fixtures with each format's own writer.

    python make.py tensorflow | webdataset | torch | python2

Run each under a Python that has that library. Sample n is `pixels(n)`, and its label is n % 3.
"""

import io
import os
import sys

import numpy as np

HERE = os.path.dirname(os.path.abspath(__file__))
SPLITS = (("train", range(6)), ("validation", range(6, 9)))


def pixels(number, side=4):
    values = np.arange(side * side * 3).reshape(side, side, 3) * 5 + number * 17
    return (values % 256).astype(np.uint8)


def place(*parts):
    path = os.path.join(HERE, *parts)
    if not os.path.isdir(os.path.dirname(path)):
        os.makedirs(os.path.dirname(path))
    return path


def tensorflow():
    import tensorflow as tf

    def text(value):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))

    def number(value):
        return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))

    for split, samples in SPLITS:
        shards = len(samples) // 3
        for shard in range(shards):
            name = f"{split}-{shard:05}-of-{shards:05}"
            with tf.io.TFRecordWriter(place("tfrecord", name)) as writer:
                for sample in samples[3 * shard : 3 * shard + 3]:
                    features = {
                        "image/encoded": text(tf.io.encode_png(pixels(sample)).numpy()),
                        "image/class/label": number(sample % 3 + 1),
                        "image/class/synset": text(b"n0%d" % (sample % 3)),
                        "image/height": number(4),
                        "image/object/bbox/xmin": tf.train.Feature(
                            float_list=tf.train.FloatList(value=[0.5])
                        ),
                        "image/object/bbox/label": tf.train.Feature(int64_list=tf.train.Int64List(value=[])),
                    }
                    record = tf.train.Example(features=tf.train.Features(feature=features))
                    writer.write(record.SerializeToString(deterministic=True))


def webdataset():
    import webdataset as wds

    for split, samples in SPLITS:
        path = place("webdataset", split + "-000000.tar")
        with open(path, "wb") as file, wds.TarWriter(file, mtime=0) as writer:
            for sample in samples:
                writer.write({"__key__": "sample" + str(sample), "png": pixels(sample), "cls": sample % 3})


def torch():
    """What torchvision's MNIST.download saved, in the container of before PyTorch 1.6 and of after."""
    import torch

    for samples, name, is_zip in ((SPLITS[0][1], "training.pt", False), (SPLITS[1][1], "test.pt", True)):
        images = torch.from_numpy(np.stack([pixels(sample)[:, :, 0] for sample in samples]))
        content = io.BytesIO()
        torch.save((images, torch.tensor(samples) % 3), content, _use_new_zipfile_serialization=is_zip)
        with open(place("torchvision", "MNIST", "processed", name), "wb") as file:
            file.write(content.getvalue())


def python2():
    """CIFAR-10's batches were written by Python 2's cPickle, whose strings are bytes."""
    import cPickle

    for name, samples in (("data_batch_1", range(3)), ("test_batch", range(3, 4))):
        rows = np.stack([pixels(sample, 32).transpose(2, 0, 1).ravel() for sample in samples])
        with open(place("cifar", name), "wb") as file:
            cPickle.dump(
                {"batch_label": name, "data": rows, "labels": [sample % 3 for sample in samples]}, file, 2
            )
    with open(place("cifar", "batches.meta"), "wb") as file:
        cPickle.dump({"label_names": ["airplane", "automobile", "bird"], "num_vis": 3072}, file, 2)


if __name__ == "__main__":
    {writer.__name__: writer for writer in (tensorflow, webdataset, torch, python2)}[sys.argv[1]]()
