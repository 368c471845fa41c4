"""Trains the multilingual model. It needs the `train` extra."""
