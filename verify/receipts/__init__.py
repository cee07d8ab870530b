"""Receipts: notes that say which required steps passed on a commit's tree."""
