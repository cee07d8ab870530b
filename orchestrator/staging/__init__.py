"""Checkouts of our own, in which a close rebases and tests the work."""
