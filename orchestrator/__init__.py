"""The close, and everything else that moves refs or slots."""
