"""What `paylab init` drafts, and the guesses that go into it."""
