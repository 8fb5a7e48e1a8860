"""Everything that produces graphs, runs subjects and reports. Private: use `schedfuzz`."""
