"""Small transformer models, run with NumPy so that no install needs PyTorch."""
