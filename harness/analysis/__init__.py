"""Analyses of graphs: hazards, their contexts, and the shapes that a search has reached. They generate nothing."""
