"""Hyperparameter search, and the study that compares the four schemes."""
