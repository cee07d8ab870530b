"""What `audit` makes of the judge's answers."""
