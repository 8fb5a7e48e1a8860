"""A case as a jtreg test. Given a JVM that has the bug, it is the file that a finding would get."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Final

from msgspec import Struct

from harness.dedup.signature import from_words
from harness.language.emit.java_dialect import RESERVED
from harness.replay.case import Case
from harness.replay.expectations import Fails
from harness.targets.hotspot.flags import C2Setup
from harness.targets.hotspot.target import HotSpot
from harness.targets.hotspot.vm import C2Vm
from harness.targets.jit.driver import Failed, Settings
from harness.targets.jit.loop import ExpectedRuns, variant_of
from harness.targets.jit.reproducer import how_to_run
from harness.targets.jit.target import JitTarget
from harness.targets.jit.workload import Workload
from harness.targets.jvm.jdk import Jdk
from harness.targets.jvm.regression import renamed
from harness.targets.target import Failure, Job, Target, Variant
from oracles.errors import InputError

_USUAL_RELEASE: Final = 21
_JDK_BUG: Final = re.compile(r"https://bugs\.openjdk\.(?:org|java\.net)/browse/JDK-(\d{7})")
# The classes that a test declares or uses.
_TAKEN: Final = re.compile(r"Obj.*|Thrown|Cloneable|Override|var|record|sealed|permits|\w*(Exception|Error)")
_Setups = list[tuple[Settings, Workload]]


class Export(Struct, frozen=True):
    source: str
    title: str
    #: As a finding has them. Of a test that has not been seen to fail, only the command.
    evidence: dict[str, Any]
    builds: dict[str, str]
    hidden_by: list[str]


def class_for(words: str) -> str:
    """`TestLateRead` for `late-read`."""
    return "Test" + "".join([word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", words)])


def check_class(name: str) -> None:
    is_taken = name in RESERVED or (_TAKEN.fullmatch(name) and not name.startswith("Test"))
    if is_taken or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(f"jtreg names the class after its file, and it cannot be {name!r}; try {class_for(name)}.java")


def exported(case: Case, name: str, target: Target | None) -> Export:
    """Without a target it starts nothing, and writes for C2."""
    failing = [each for each in reversed(case.expectations) if isinstance(each, Fails)]
    jvm = target or _unseen_hotspot(failing)
    if not isinstance(jvm, JitTarget) or jvm.kind not in ("hotspot", "graal"):
        raise InputError(f"jtreg tests a JVM, and {jvm.name} is none; name hotspot:JAVA_HOME or graal:JAVA_HOME")
    failing.sort(key=lambda each: each.variant.target != jvm.name)
    setups = list(_setups(jvm, [each.variant for each in (*failing, *case.expectations)]))
    if (
        not target
        and any(key == "optimizations" for each in failing for key, _ in each.variant.settings)
        and not setups
    ):
        raise InputError("this is a bug of Graal, whose options depend on the build; add --target graal:JAVA_HOME")
    kind = failing[0].kind if failing else "wrong-result"
    source, evidence = (_tried(case, jvm, setups, kind) if target else None) or _untried(case, jvm, setups, kind)
    if bug := _JDK_BUG.fullmatch(case.link):
        source = source.replace(" * @test\n", f" * @test\n * @bug {bug[1]}\n", 1)
    evidence = evidence | {"command": renamed(evidence["command"], name)}
    outcomes = {each.variant.target: each.kind if isinstance(each, Fails) else "passed" for each in case.expectations}
    hidden_by = sorted({each for rule in case.rules for each in from_words(rule).hidden_by})
    return Export(renamed(source, name), f"{kind}: {case.bug or name}", evidence, outcomes, hidden_by)


def _unseen_hotspot(failing: list[Fails]) -> HotSpot:
    """Of the latest release that the case's header names as failing."""
    releases = [int(found[1]) for each in failing if (found := re.fullmatch(r"hotspot-(\d\d)", each.variant.target))]
    release = max(releases, default=_USUAL_RELEASE)
    jdk = Jdk(java="java", version="", release=release, build="", flags=frozenset(), enabled=frozenset())
    return HotSpot(name=f"hotspot-{release}", vm=C2Vm(jdk))


def _setups(jvm: JitTarget, variants: list[Variant]) -> Iterator[tuple[Settings, Workload]]:
    """Those that are of this kind of target, whatever the build was called."""
    for variant in [each for each in variants if each.settings]:
        try:
            workload, rest = Workload.split(variant)
            yield jvm.setups.all_of(rest)[0], workload
        except InputError:
            continue


def _tried(case: Case, jvm: JitTarget, setups: _Setups, kind: str) -> tuple[str, dict[str, Any]] | None:
    variant = variant_of(jvm.name, *setups[0]) if setups else None
    with closing(jvm.open()) as session:
        result = session.result(Job(case.program, variant, seeking=Failure("", kind), explain=True))
    seen = [each for each in result.observations if ".java" in each.files]
    return (seen[0].files[".java"].decode(), seen[0].evidence) if seen else None


def _untried(case: Case, jvm: JitTarget, setups: _Setups, kind: str) -> tuple[str, dict[str, Any]]:
    usual = C2Setup("warm") if jvm.kind == "hotspot" else jvm.setups.all_of(Variant(""))[0]
    setup, workload = setups[0] if setups else (usual, Workload())
    with closing(driver := jvm.driver(in_process=False)):
        reproducer = driver.reproducer(
            ExpectedRuns(driver, case.program).unit(None, setup, workload), setup, Failed(kind, "")
        )
    assert reproducer is not None
    about = f"{driver.compiler} {kind.replace('-', ' ')}: {case.bug}. " if case.bug else ""
    header = [f"{about}Written by schedfuzz.", "", "Without jtreg:", "", *how_to_run(reproducer)]
    return reproducer.source(header), {"command": reproducer.commands[-1]}
