"""Everything that produces graphs, runs subjects and reports. Private: use `schedfuzz`."""

__version__ = "1.2.0"
