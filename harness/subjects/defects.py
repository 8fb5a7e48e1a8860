"""The named defects of the historical subjects. Their order here is the order of attribution's trials."""

from enum import StrEnum
from typing import Final

from msgspec import Struct


class Defect(StrEnum):
    SUNK_INTO_KILLING_LOOP = "sunk-into-killing-loop"
    ANY_KILL_MISSED = "any-kill-missed"
    LOOP_BODY_UNSEEN = "loop-body-unseen"
    PHI_READ_UNWATCHED = "phi-read-unwatched"
    BRANCH_LOOP_UNSEEN = "branch-loop-unseen"
    LOCATION_MISMATCH = "location-mismatch"
    KILLS_IGNORED = "kills-ignored"
    PINNED_BY_LAST_ACCESS = "pinned-by-last-access"
    LOOP_EXIT_REFUSED = "loop-exit-refused"
    FINAL_READ_PINNED = "final-read-pinned"
    LOOP_ENTRY_OWN_PHI = "loop-entry-own-phi"
    NO_MEMORY_PROXIES = "no-memory-proxies"
    MERGE_DROPS_LOCATION = "merge-drops-location"
    CALL_HIDDEN_IN_LOOP = "call-hidden-in-loop"
    EXIT_FORGETS_LOOP = "exit-forgets-loop"
    MERGE_SKIPS_LOOP_PHI = "merge-skips-loop-phi"
    BACK_EDGE_SKIPS_LOOP_PHI = "back-edge-skips-loop-phi"
    CALL_DROPS_LOOP_STACK = "call-drops-loop-stack"
    MERGE_OWN_PHI = "merge-own-phi"
    NEEDLESS_LOOP_STATE = "needless-loop-state"


# The defects whose repairs are switched on.
Repairs = frozenset[Defect]


class Tripped(Exception):
    """One of the original's own assertions failed. The message begins with its name."""


class Story(Struct, frozen=True):
    """`effect` is a violation kind, or else a loss of quality. `upstream` is the Graal commit that fixed it."""

    subjects: tuple[str, ...]
    effect: str
    cause: str
    repair: str | None
    upstream: str | None

    @property
    def breaks_correctness(self) -> bool:
        return self.effect not in ("too early", "imprecise")


_JULY_2012 = "09c58ed9d1"
_LAZY = ("draft", "nodewise")

STORIES: Final = {
    Defect.SUNK_INTO_KILLING_LOOP: Story(
        ("killmap", "conservative", "killset", "locationset"),
        "stale-read",
        "A read from before a loop stops inside that loop, where later iterations see its kills.",
        "Move the read to just before the outermost killing loop that does not hold its earliest block.",
        "152398fa94 (killmap with hoisting only)",
    ),
    Defect.ANY_KILL_MISSED: Story(
        ("killset",),
        "stale-read",
        "Kill sets match by exact name, so between blocks a kill of `any` stops no read.",
        "Let `any` match every location, and leave `start` out of the sets.",
        "5b3cd0ac75",
    ),
    Defect.LOOP_BODY_UNSEEN: Story(
        ("killset", "locationset"),
        "stale-read",
        "A loop is known only by its header's memory phis, so a read passes one whose phi was pruned.",
        "Let a step from a loop header cross all that the loop kills.",
        None,
    ),
    Defect.PHI_READ_UNWATCHED: Story(
        ("iterative",),
        "stale-read",
        "A read whose last access is a memory phi of its own block is never watched, and a kill overtakes it.",
        "Watch such a read from the top of the block.",
        "4fdb66a081",
    ),
    Defect.BRANCH_LOOP_UNSEEN: Story(
        ("iterative",),
        "stale-read",
        "The kills between a merge and its dominator leave out the bodies of loops in the branches.",
        "Follow back edges too.",
        "fb4e92d786",
    ),
    Defect.LOCATION_MISMATCH: Story(
        ("killmap", "killset"),
        "crash",
        "An assertion rejects a last access that kills several locations.",
        "Drop the assertion.",
        "7f192aa885",
    ),
    Defect.KILLS_IGNORED: Story(("unaware",), "stale-read", "By design, only inputs and uses bind a read.", None, None),
    Defect.PINNED_BY_LAST_ACCESS: Story(
        ("killset",),
        "too early",
        "A read's own last access counts as a kill, so the read never leaves that block.",
        "In the block of the last access, count only the kills after it.",
        "ab8b507aa2",
    ),
    Defect.LOOP_EXIT_REFUSED: Story(
        ("iterative",),
        "too early",
        "A read may not leave a loop that kills its location, though leaving passes no kill.",
        "Consult a loop's kills only on entering it.",
        "44b26ee0c1",
    ),
    Defect.FINAL_READ_PINNED: Story(
        ("conservative",),
        "too early",
        "A kill of `any` holds up every active read, even one of `final`.",
        "Never make a `final` read active.",
        None,
    ),
    Defect.LOOP_ENTRY_OWN_PHI: Story(
        ("blockwise",),
        "malformed",
        "An absent location takes its loop entry value from `any`, which is already this header's phi.",
        "Fetch `any` before making phis.",
        f"{_JULY_2012}; back in 19ac040a95, fixed in 548f07165b",
    ),
    Defect.NO_MEMORY_PROXIES: Story(
        ("blockwise",),
        "not-loop-closed",
        "Memory states leave loops without proxies.",
        "At an exit, wrap the entries that the loop modifies.",
        f"{_JULY_2012}; back in 19ac040a95, fixed in cef86a8cf5",
    ),
    Defect.MERGE_DROPS_LOCATION: Story(
        ("draft",),
        "wrong-last-access",
        "A merge looks only at the locations of its first arm.",
        "First add the other arms' locations.",
        _JULY_2012,
    ),
    Defect.CALL_HIDDEN_IN_LOOP: Story(
        ("draft",),
        "wrong-last-access",
        "A location that is absent at a call in a loop is later given the header's phi, not the call.",
        "In a loop, let a call enter every location.",
        _JULY_2012,
    ),
    Defect.EXIT_FORGETS_LOOP: Story(
        _LAZY,
        "wrong-last-access",
        "A location that is absent at an exit loses the loop's kills.",
        "Look every location up before the exit is handled.",
        "19ac040a95",
    ),
    Defect.MERGE_SKIPS_LOOP_PHI: Story(
        _LAZY,
        "wrong-last-access",
        "In a loop, an arm without the location contributes `any`, which misses earlier iterations.",
        "Look the location up as a read does.",
        "19ac040a95",
    ),
    Defect.BACK_EDGE_SKIPS_LOOP_PHI: Story(
        _LAZY,
        "wrong-last-access",
        "A back edge without the location contributes the header's `any` phi.",
        "Use the location's own phi there.",
        "19ac040a95",
    ),
    Defect.CALL_DROPS_LOOP_STACK: Story(
        ("nodewise",),
        "wrong-last-access",
        "A merge with an arm that calls makes the other arms forget their loops too.",
        "Look every location up in the arms before cutting their stacks.",
        "19ac040a95",
    ),
    Defect.MERGE_OWN_PHI: Story(
        ("nodewise",),
        "malformed",
        "The first arm's `any` is read after it has become this merge's phi.",
        "Fetch `any` before making phis.",
        "7f4b9ef415",
    ),
    Defect.NEEDLESS_LOOP_STATE: Story(
        _LAZY,
        "imprecise",
        "Loops get phis and proxies for locations that they leave alone.",
        "Make them only for the locations that a loop modifies.",
        "19ac040a95",
    ),
}
