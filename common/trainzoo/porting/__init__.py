"""Writing a PyTorch network as source for another framework. docs/architecture.md has the stages."""
