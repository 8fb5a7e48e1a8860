"""How many contexts of hazards, or combinations of optimizations, a search has reached, and whether more would follow.

The estimate is that of Good and Toulmin. Of those that a second run of the same length meets, at most as many are
expected to be new as the first run met in just one case. So all that must be kept of each is whether it was met once
or more often, and that adds up in any order.
"""

from collections.abc import Mapping
from typing import Final

from msgspec import Struct

from harness.analysis.hazards import MARK_BYTES

# The count is still rising if a run twice as long could add this share to it.
_RISING: Final = 0.01


class Coverage(Struct, frozen=True):
    reached: int = 0
    met_once: int = 0
    rising: bool = False
    #: The marks of those met in one case, and in several, so that summaries can be merged.
    once: bytes = b""
    again: bytes = b""

    @classmethod
    def of(cls, cases: Mapping[bytes, int]) -> "Coverage":
        """From the number of cases that had each mark."""
        once = sorted([mark for mark, count in cases.items() if count == 1])
        again = sorted([mark for mark, count in cases.items() if count > 1])
        return cls(len(cases), len(once), len(once) > _RISING * len(cases), b"".join(once), b"".join(again))

    def cases(self) -> dict[bytes, int]:
        return {
            marks[start : start + MARK_BYTES]: count
            for count, marks in enumerate((self.once, self.again), 1)
            for start in range(0, len(marks), MARK_BYTES)
        }
