"""Everything that produces graphs, runs subjects and reports. Private: use `schedfuzz`."""

__version__ = "1.1.0"
