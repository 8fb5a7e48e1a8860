"""The graph type, its JSON, its meaning, and the checks. Private: use `schedfuzz`."""
