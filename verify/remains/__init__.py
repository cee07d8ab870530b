"""How much of some work is left at a commit. Every rule about lost work asks here.

Start with `measure.py`, which answers for a commit, and `file.py`, for one file.
"""
