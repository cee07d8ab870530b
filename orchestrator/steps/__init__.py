"""What each step of a close does, and the changes to checkouts that steps share."""
