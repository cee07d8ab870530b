"""Where work has to arrive: the base branch, in the original and on its remote."""
