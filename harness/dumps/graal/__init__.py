"""Reading Graal's BGV dumps, and judging them with the oracles."""
