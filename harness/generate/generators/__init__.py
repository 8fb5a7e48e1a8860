"""The generators. Importing a module adds its own to the builder's menus."""

from harness.generate.generators import (
    calls,
    classes,
    control,
    indexes,
    local_objects,
    locations,
    loop_optimizations,
    loops,
    memory,
    memory_optimizations,
    object_optimizations,
    object_steps,
    operations,
    values,
    vectorization,
)

__all__ = [
    "calls", "classes", "control", "indexes", "local_objects", "locations", "loop_optimizations", "loops", "memory",
    "memory_optimizations", "object_optimizations", "object_steps", "operations", "values", "vectorization",
]  # fmt: skip
