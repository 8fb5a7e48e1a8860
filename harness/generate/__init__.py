"""Makes programs: one builder with small generators and one table of weights, skeletons, mutation and enumeration."""
