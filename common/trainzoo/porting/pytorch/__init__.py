"""What runs PyTorch: it needs torch 2.0 or later."""
