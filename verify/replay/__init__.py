"""Following a change through the target's history, for the vetoes and the search.

Commits of the target go by their positions, which git/position.py explains.
"""
