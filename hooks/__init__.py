"""Git hooks and agent hooks: their rules and their installers."""
