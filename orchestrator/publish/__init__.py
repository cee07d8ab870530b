"""Planning a close's push, checking what it would publish, and making it."""
