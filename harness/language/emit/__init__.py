"""Programs as the source of other languages."""
