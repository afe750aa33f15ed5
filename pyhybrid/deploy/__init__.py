"""Putting a trained model to work: predictions, and exports for C++."""
