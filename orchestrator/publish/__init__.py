"""The one way in which work leaves a close."""
