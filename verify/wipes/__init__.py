"""Work that landed, and that a later commit wiped by accident."""
