"""Tuning of Python's garbage collector, for the processes that schedfuzz owns."""

import gc


def collect_rarely() -> None:
    """Graphs are many small objects with few cycles, so the default threshold wastes time on scanning them."""
    gc.freeze()
    gc.set_threshold(50_000)
