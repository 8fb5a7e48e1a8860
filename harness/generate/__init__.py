"""One grammar over a source of choices, its mutations, and an enumeration."""
