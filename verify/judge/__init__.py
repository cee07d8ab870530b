"""The one question: where does this work stand?"""
