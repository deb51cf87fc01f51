"""Streams and graphs for the stand-ins.

A capture records each operator with the very tensors and numbers that it was given, and changes nothing. A replay
runs those again, with none of the Python around them. So, as on a card, a number is frozen, a tensor that moved is
missed, and reading a value on the host is an error.
"""

import contextlib

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

HOST_READS = ("_local_scalar_dense", "item", "nonzero", "masked_select", "equal", "is_nonzero", "_unique2")
HOST_COPIES = ("lift_fresh",)  # torch.tensor(...), which on a card is a copy from pageable memory


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Stream:
    def __init__(self, priority=0):
        pass

    def wait_stream(self, other):
        pass

    def synchronize(self):
        pass

    def query(self):
        return True


class Event(Stream):
    def record(self, stream):
        pass


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.before = [], {}

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        name, options = operator.overloadpacket.__name__, options or {}
        masks = name.startswith("index") and any(t.dtype == torch.bool for t in _tensors(arguments[1:2]))
        if name in (*HOST_READS, *HOST_COPIES) or masks:
            raise RuntimeError(f"operation not permitted when stream is capturing: {name}")
        given = _tensors((arguments, options))
        for storage in (tensor.untyped_storage() for tensor in given):
            if storage.data_ptr() not in self.before:
                self.before[storage.data_ptr()] = (storage, storage.clone())
        result = _finished(operator, operator(*arguments, **options))
        self.before.update({t.untyped_storage().data_ptr(): None for t in _new(result, given)})
        if operator.namespace != "profiler" and torch.Tag.inplace_view not in operator.tags:
            # Aliases, since autograd takes over a gradient only if nothing else refers to it.
            kept = torch.utils._pytree.tree_map_only(
                torch.Tensor, torch.Tensor.detach, (arguments, options, result)
            )
            self.calls.append((operator, *kept))
        return result

    @torch.no_grad()
    def replay(self):
        for operator, arguments, options, kept in self.calls:
            result, given = (
                _finished(operator, operator(*arguments, **options)),
                _tensors((arguments, options)),
            )
            for old, new in zip(_new(kept, given), _new(result, given)):
                old.copy_(new)


def _new(result, given):
    addresses = {tensor.untyped_storage().data_ptr() for tensor in given}
    return [tensor for tensor in _tensors(result) if tensor.untyped_storage().data_ptr() not in addresses]


def _finished(operator, result):
    if operator.namespace == "c10d":
        torch.distributed.Work.unbox(result[-1]).wait()
    return result


@contextlib.contextmanager
def capture(graph, pool, stream, capture_error_mode):
    with torch.random.fork_rng([]), graph:
        yield
    for storage, content in filter(None, graph.before.values()):
        storage.copy_(content)


def functions(graph_class):
    return {
        "Stream": Stream,
        "Event": Event,
        "current_stream": Stream,
        "set_stream": lambda stream: None,
        "stream": contextlib.nullcontext,
        "graph_pool_handle": lambda: (0, 1),
        "graph": capture,
        "mem_get_info": lambda: (1 << 30, 2 << 30),
        graph_class: Graph,
    }


def serve_with_cpu():
    torch.Tensor.pin_memory = lambda tensor: tensor
    torch.Tensor.record_stream = lambda tensor, stream: None
    # Inductor would build for the CPU, which takes long and shows nothing of the card.
    real = torch.compile
    torch.compile = lambda function, dynamic, options: real(function, dynamic=dynamic, backend="aot_eager")
