"""Turns and batches, for closes that run at the same time."""
