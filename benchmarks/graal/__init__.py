"""Measurements on a real Graal, and the faults and comparisons that its tests share with them."""
