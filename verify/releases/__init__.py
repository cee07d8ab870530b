"""A release manager's questions: what has one long-lived branch that another lacks?"""
