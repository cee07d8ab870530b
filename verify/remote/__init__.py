"""All that names or reaches a remote."""
