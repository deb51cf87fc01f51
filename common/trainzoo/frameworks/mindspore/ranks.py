"""Joining the other ranks, and what passes between them."""

from __future__ import annotations

import os

import mindspore as ms
import numpy as np
from mindspore import Tensor, communication, nn, ops

from trainzoo.engine import Placement
from trainzoo.errors import TrainzooError


def run_scheduler() -> None:
    """msrun's extra process, through which ranks find each other. It lasts until they have all left."""
    ms.set_device("CPU")
    communication.init()


def join(placement: Placement) -> None:
    if communication.GlobalComm.INITED:
        return
    # msrun's own numbers clash when hosts differ in cards, and under mpirun the import overwrites them.
    os.environ["MS_NODE_ID"] = os.environ["RANK_ID"] = str(placement.rank)
    os.environ.update(DEVICE_ID=str(placement.local_rank), RANK_SIZE=str(placement.world_size))
    communication.init()
    if communication.get_rank() != placement.rank:
        raise TrainzooError(f"MindSpore numbered rank {placement.rank} as {communication.get_rank()}.")


class SumOverRanks(nn.Cell):
    """Sums fp32 tensors in one message, whose fixed layout also fixes the order of the additions."""

    def __init__(self) -> None:
        super().__init__()
        self.all_reduce = ops.AllReduce()

    def construct(self, tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        total = self.all_reduce(ops.concat([tensor.reshape(-1) for tensor in tensors]))
        sums, start = [], 0
        for tensor in tensors:
            sums.append(ops.slice(total, (start,), (tensor.size,)).reshape(tensor.shape))
            start += tensor.size
        return tuple(sums)


def gather(array: np.ndarray, world_size: int) -> np.ndarray:
    if world_size == 1 or not array.size:
        return np.stack([array] * world_size)
    # Every backend can gather fp32, and only copies it, so any bits survive the disguise.
    words = np.frombuffer(bytearray(array.tobytes() + bytes(-array.nbytes % 4)), np.float32)
    everyone = ops.AllGather()(Tensor.from_numpy(words)).asnumpy().view(np.uint8).reshape(world_size, -1)
    return everyone[:, : array.nbytes].copy().view(array.dtype).reshape(world_size, *array.shape)
