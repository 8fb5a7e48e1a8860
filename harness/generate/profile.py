"""Swarm profiles. Each case has only some features, so that those few meet often and nothing drowns them."""

from typing import Final

from msgspec import Struct

from harness.generate.choices import Pick

LOCATIONS: Final = ("a", "b", "c", "d")
# A location that no program reads: writing it uses a value and kills nothing.
UNREAD: Final = "e"
LOCALS: Final = ("x", "y", "z", "w")
PARAMETERS: Final = 4

# Each statement, with the weights among which a profile picks. A weight of 0 switches it off.
_WEIGHTS: Final = {
    "read": (2, 1, 4),
    "write": (3, 1, 2, 5, 0),
    "call": (0, 1, 2, 3),
    "assign": (0, 0, 1),
    "if": (3, 2, 5, 0),
    "loop": (0, 2, 3, 5),
    "switch": (0, 0, 2),
    "block": (0, 0, 0, 1),
}
_CONTROL_WEIGHTS: Final = {"if": (2, 1, 3), "loop": (2, 0, 1, 3), "switch": (0, 1, 2), "block": (0, 0, 0, 1)}
# Small cases are cheap and reduce at once; the rare large ones reach what a cap on size would hide.
_SIZES: Final = (3, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 10, 11, 12, 14, 16, 20, 28)
_HUGE: Final = 80


class Profile(Struct, frozen=True):
    statements: int
    depth: int
    locations: tuple[str, ...]
    locals: tuple[str, ...]
    #: Kinds of statement, each as often as its weight.
    menu: tuple[str, ...]
    loops: tuple[str, ...]
    jumps: tuple[str, ...]
    outline: str
    named_kills: bool
    any_kills: bool
    final: bool
    guards: bool
    states: bool
    addresses: bool
    arithmetic: bool
    inline_accesses: bool
    data_conditions: bool


def draw_profile(pick: Pick) -> Profile:
    def some(names: tuple[str, ...]) -> tuple[str, ...]:
        mask = pick(1 << len(names))
        return tuple([name for bit, name in enumerate(names) if mask >> bit & 1])

    size = pick(len(_SIZES) * 8 + 1)
    named_kills = pick(2) == 1
    outline = ("sequence", "one hazard", "sequence", "one hazard", "one loop")[pick(5)]
    weights = _CONTROL_WEIGHTS if outline == "one hazard" else _WEIGHTS
    return Profile(
        statements=_SIZES[size // 8] if size < len(_SIZES) * 8 else _HUGE,
        depth=(2, 1, 2, 3, 3, 4, 6)[pick(7)],
        locations=LOCATIONS[: (1, 1, 2, 2, 2, 3, 4)[pick(7)]],
        locals=LOCALS[: (1, 2, 2, 3, 4)[pick(5)]],
        menu=tuple([kind for kind, choices in weights.items() for _ in range(choices[pick(len(choices))])]),
        loops=some(("repeat", "while", "do", "forever")) or ("repeat",),
        jumps=some(("break", "continue", "return")),
        outline=outline,
        named_kills=named_kills,
        any_kills=not named_kills or pick(2) == 1,
        final=pick(5) == 4,
        guards=pick(4) == 3,
        states=pick(4) == 3,
        addresses=pick(3) == 2,
        arithmetic=pick(2) == 1,
        inline_accesses=pick(3) == 2,
        data_conditions=pick(2) == 1,
    )
