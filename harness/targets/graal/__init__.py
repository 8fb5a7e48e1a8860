"""A real Graal: its dumps, and programs compiled by it."""
