"""The setups of the `v8` target: how TurboFan's code is entered, how memory is held, and which flags are changed.

One optimization often removes what another would get wrong, so each program gets its own random mixture.
"""

import random
from collections.abc import Callable, Collection, Iterator
from typing import Final, Literal, Self, get_args

from msgspec.structs import replace

from harness.language.emit.js_dialect import DEFAULT_STYLE, REPRESENTATIONS, Style
from harness.language.tree import Program
from harness.targets.jit.driver import Settings
from harness.targets.target import Variant
from oracles.errors import one_of

#: `warm`: compiled after calls on all inputs. `biased`: after calls on some, so that the others deoptimize it, and it
#: is compiled again. `osr`: first entered by on-stack replacement in a loop, and later at its start.
V8Entry = Literal["warm", "biased", "osr"]
ENTRIES: Final[tuple[V8Entry, ...]] = get_args(V8Entry)

#: How often each is given. V8 reads them all anew for each compilation.
FLAGS: Final = {
    "--no-turbo-loop-peeling": 0.2,
    "--no-turbo-loop-variable": 0.05,
    "--no-turbo-loop-rotation": 0.05,
    "--no-turbo-escape": 0.08,
    "--no-turbo-load-elimination": 0.08,
    "--no-turbo-store-elimination": 0.05,
    "--no-turbo-allocation-folding": 0.05,
    "--no-turbo-cf-optimization": 0.05,
    "--no-turbo-splitting": 0.1,
    "--no-turbo-inlining": 0.04,
    "--no-turboshaft-load-elimination": 0.08,
    "--no-turboshaft-loop-unrolling": 0.15,
    "--max-inlined-bytecode-size=5000": 0.3,
    "--max-inlined-bytecode-size-cumulative=5000": 0.4,
    "--turbo-instruction-scheduling": 0.2,
    "--turbo-verify": 0.1,
}
_STYLE_SHARES: Final = {"plain-arrays": 0.6, "literals": 0.4, "properties": 0.5, "mixed": 0.3}
_NONE: Final = "none"
_SAMPLES: Final = 16


class V8Setup(Settings, frozen=True):
    entry: V8Entry = "warm"
    style: Style = DEFAULT_STYLE
    flags: tuple[str, ...] = ()

    @classmethod
    def drawn(cls, number: int) -> Self:
        """The setup that a case's number stands for. Half have V8's own flags, since those are what people run."""
        chance = random.Random(number)
        entry = chance.choices(ENTRIES, (4, 4, 2))[0]
        style = frozenset([each for each in REPRESENTATIONS if chance.random() < _STYLE_SHARES[each]])
        flags = [flag for flag, share in FLAGS.items() if chance.random() < share] if chance.random() < 0.5 else []
        return cls(entry, style, tuple(flags))

    @classmethod
    def all_of(cls, variant: Variant, program: Program | None = None) -> list[Self]:
        """A file can set no flag but those that we vary."""
        given: dict[str, object] = {}
        for key, value in variant.settings:
            words = [] if value == _NONE else value.split(",")
            if one_of("key", key, ("entry", "memory", "flags")) == "entry":
                given["entry"] = one_of("entry", value, ENTRIES)
            elif key == "memory":
                given["style"] = frozenset([one_of("kind of memory", word, REPRESENTATIONS) for word in words])
            else:
                given["flags"] = _in_order([one_of("flag", word, FLAGS) for word in words])
        sample = [*map(cls, ENTRIES), cls(style=frozenset(REPRESENTATIONS)), *map(cls.drawn, range(_SAMPLES))]
        return list(dict.fromkeys([replace(setup, **given) for setup in sample]))

    @property
    def is_biased(self) -> bool:
        return self.entry == "biased"

    def keeping(self, is_kept: Callable[[str], bool]) -> Self:
        return replace(self, flags=tuple(filter(is_kept, self.flags)))

    def toggled(self, flag: str) -> Self:
        return replace(self, flags=_in_order({flag} ^ set(self.flags)))

    def variant(self, target: str) -> Variant:
        memory = ",".join([each for each in REPRESENTATIONS if each in self.style])
        flags = ",".join(self.flags)
        return Variant(target, (("entry", self.entry), ("memory", memory or _NONE), ("flags", flags or _NONE)))

    def simpler(self) -> Iterator[Self]:
        if len(self.flags) > 1:
            yield replace(self, flags=())
        yield from map(self.toggled, self.flags)
        yield from (replace(self, entry=entry) for entry in ENTRIES[: ENTRIES.index(self.entry)])
        held = [each for each in REPRESENTATIONS if each in self.style]
        yield from (replace(self, style=self.style - {each}) for each in reversed(held))


def _in_order(flags: Collection[str]) -> tuple[str, ...]:
    return tuple([flag for flag in FLAGS if flag in flags])
