"""`landed.toml`: reading it, and adding up the rules of several files."""

CONFIG = "landed.toml"
