"""What `check`, `where` and `verify` make of the judge's answers."""
