"""Removing branches and worktrees whose work has landed, and bringing them back."""
