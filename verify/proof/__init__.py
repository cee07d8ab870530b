"""From work to verdict. It knows commits, and nothing of slots, remotes or config.

`prove.py` has the whole course: `search.py` proposes witnesses to the checker, and then
`accepted.py` makes the finding for one that stands, or `explain.py` that for a no.
"""
