"""Whatever takes a program and says whether it was treated rightly. `target.py` is the interface."""
