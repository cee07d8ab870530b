"""Work that landed, and that a later commit wiped by accident.

A landing is a commit among the target's first parents. The victim is the change that
was wiped, and the culprit is the one that put its lines back. Start with `rule.py`.
"""
