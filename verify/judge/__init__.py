"""Deciding where some work stands: landed, pushed, given up, or only here."""
