"""What a close leaves behind: its record, its pins, its progress and its claims."""
