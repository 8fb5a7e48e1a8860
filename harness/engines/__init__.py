"""The ways to search for programs."""
