"""Tasks, which are slots and linked worktrees: where each stands, and undoing one."""
