"""A bug's name, and whether the findings of different runs are the same bug."""

import re
import zlib
from collections.abc import Collection, Sequence
from typing import Final, NamedTuple

from msgspec.structs import replace

from harness.campaign.summary import Example, Finding
from harness.language import tree
from harness.reduce.rules import Rule
from harness.targets.edges import family_of
from harness.targets.target import Divergence, Failure, Observation, Traits

_LONGEST_NAME: Final = 64
_FILLERS: Final = frozenset({"a", "is", "of", "s", "the"})
# Nearly every reduced program has some of these, and which ones is an accident.
_COMMONPLACE: Final = (
    tree.Assign,
    tree.Invoke,
    tree.Return,
    tree.Const,
    tree.Local,
    tree.Param,
    tree.Binary,
    tree.Compare,
)


def name_of(rule: Rule, taken: Collection[str] = ()) -> str:
    words = [word for word in re.findall(r"[a-z0-9]+", " ".join(sorted(rule)).lower()) if word not in _FILLERS]
    name = "-".join(words) if rule else "always"
    if len(name) <= _LONGEST_NAME and name and name not in taken:
        return name
    return f"{name[:_LONGEST_NAME].rpartition('-')[0]}-{zlib.crc32(repr(sorted(rule)).encode()) & 0xFFFF:04x}"


def traits_of_reduced(program: tree.Program, seen: Observation) -> Traits:
    """For a failure without witnesses. Reduction has tried to do without each construct, so each is needed."""
    needed = [node for node in tree.nodes(program) if not isinstance(node, _COMMONPLACE)]
    # Reduction cannot turn every loop into every other, and a compiler sees no difference.
    constructs = sorted({"Loop" if isinstance(node, tree.Loop) else type(node).__name__ for node in needed})
    return Traits([f"needs {', '.join(constructs) or 'nothing'}", seen.outline]) - {""}


class Identity(NamedTuple):
    what: Failure
    rules: Sequence[Rule]
    examples: Sequence[Example]

    @classmethod
    def of(cls, finding: Finding) -> "Identity":
        return cls(finding.what, [*map(Rule, finding.when)], finding.examples)

    def is_same(self, other: "Identity") -> bool:
        """Whatever their excuses: they have one name, or the main rule of either covers the other's examples."""
        if _nameless(self.what) != _nameless(other.what):
            return False
        # A finding without a name, as all of release 1.0.0 are, stands for every bug of its subject and kind.
        names = {self.what.bug, other.what.bug}
        return len(names) == 1 or "" in names or self._covers(other) or other._covers(self)

    def _covers(self, other: "Identity") -> bool:
        witnesses = [Traits(example.traits) for example in other.examples if example.traits]
        return bool(self.rules and witnesses) and all(self.rules[0] <= each for each in witnesses)


def _nameless(what: Failure) -> Failure:
    return replace(what, kind=family_of(what.kind), bug="", excuse="")


def one_for_each_bug(runs: Sequence[Sequence[Finding]]) -> dict[Failure | Divergence, Failure]:
    """The key under which each finding merges. Two that one run has told apart stay apart."""
    runs_with: dict[Failure, set[int]] = {}
    identities: dict[Failure, Identity] = {}
    for number, findings in enumerate(runs):
        for finding in findings:
            runs_with.setdefault(finding.what, set()).add(number)
            identities.setdefault(finding.what, Identity.of(finding))
    keys: dict[Failure | Divergence, Failure] = {}
    # The name that most runs chose wins. Names that people gave are never replaced.
    for what in sorted(identities, key=lambda what: (-len(runs_with[what]), len(what.bug), what)):
        keys[what] = what
        for key in dict.fromkeys(keys.values()) if what.bug and what.excuse in ("", "baseline") else ():
            if (
                key.bug
                and (key.kind, key.excuse) == (what.kind, what.excuse)
                and runs_with[key].isdisjoint(runs_with[what])
                and identities[key].is_same(identities[what])
            ):
                keys[what] = key
                runs_with[key] |= runs_with[what]
                break
    return keys
