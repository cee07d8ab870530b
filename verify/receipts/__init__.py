"""What a receipt is, and reading one."""
