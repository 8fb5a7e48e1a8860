"""What the built-in subjects share. The oracles use none of it."""
