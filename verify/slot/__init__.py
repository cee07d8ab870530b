"""Slots: finding one from a path, its `.slot` file, and the repos in its scope."""
