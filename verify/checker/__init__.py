"""A witness in; a yes or a refusal out."""
