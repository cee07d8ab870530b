"""For each no, the commands that cure it."""
