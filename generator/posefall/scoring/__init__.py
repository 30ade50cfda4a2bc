"""Scores poses against a dataset, whoever estimated them. It needs no PyTorch."""
