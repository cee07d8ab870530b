"""Reverts, losses in merges and take-backs, which can turn a proved yes into a no.

Start with `ask.py`. A commit of the target is given by its `Position` among the
target's first parents, which `git/position.py` explains.
"""
