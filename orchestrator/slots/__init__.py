"""Making, listing, archiving and restoring slots."""
