"""The user's own compiler as a target: it gets a program, runs it, and answers with digests."""
