"""A PyTorch entry against its source. All of it runs in PyTorch's environment."""
