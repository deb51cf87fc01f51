"""T5 and Whisper. PyTorch's are transformers' own. The other frameworks share t5.py and whisper.py.

Those two hold the networks' logic in plain classes, whose first argument is a `kit`: the file here that is named for
a framework, and has its layers and operators. `kit.module(Block, ...)` gives a Block that is one of its layers.
"""
