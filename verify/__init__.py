"""Reads and judges. Nothing here writes to a user's repository; `api` is the public face."""
