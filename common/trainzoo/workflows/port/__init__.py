"""`trainzoo port`: writing a PyTorch model in the other frameworks, and proving each port."""
