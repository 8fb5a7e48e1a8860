"""The generators. Importing a module adds its own to the builder's menus."""

from harness.generate.generators import calls, classes, control, indexes, locations, loops, memory, operations, values

__all__ = ["calls", "classes", "control", "indexes", "locations", "loops", "memory", "operations", "values"]
