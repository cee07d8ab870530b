"""Following a change through the target's history, for the vetoes and the search."""
