"""Which step of a close is next, and the answer."""
