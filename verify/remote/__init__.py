"""All that names or reaches a remote: its URL, its refs, fetches, pushes and `gh`.

Start with `remote.py`. What differs between forges is in the table of `forges.py`.
"""
