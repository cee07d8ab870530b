"""Remedies: for each no, the commands or the advice that would turn it into a yes."""
