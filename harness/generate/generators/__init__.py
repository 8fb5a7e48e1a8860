"""The generators. Importing a module adds its own to the builder's menus."""

from harness.generate.generators import calls, control, locations, loops, memory, values

__all__ = ["calls", "control", "locations", "loops", "memory", "values"]
