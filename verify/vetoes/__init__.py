"""Reverts and take-backs, which are asked of every accepted witness."""
