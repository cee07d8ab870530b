"""`landed restack`: rebasing a stack of branches once its bottom has landed."""
