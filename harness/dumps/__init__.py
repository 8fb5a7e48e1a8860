"""Readers of real compilers' dumps. Each makes a `View` of a graph, for the oracles to judge."""
