"""The fast path of inference on the CPU: a PyTorch network, traced to a graph that ONNX Runtime runs."""

# From this release on, PyTorch has all that pytorch.py uses.
FIRST_PYTORCH = (2, 4)
# The second process that is given this many at once always makes a graph, which the next start repays.
MANY_INPUTS = 100
SAMPLE_IMAGES = 2  # on which a graph is proved


class Unfit(Exception):
    """This network gets no graph, however often that is tried. The message says why."""
