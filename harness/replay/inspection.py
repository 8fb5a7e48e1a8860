"""Runs one case or graph on the named targets, for `compare`, `draw` and `reduce`."""

import json
import shlex
import time
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from harness.files import check_output, not_ours
from harness.language import tree
from harness.pictures.panel import Panel
from harness.reduce.reduction import reduce
from harness.replay.case import REDUCED, Case, read_case
from harness.replay.expectations import Diverges, Fails, expectations_of, job_for
from harness.replay.records import Record, read_source
from harness.targets.sessions import Sessions
from harness.targets.target import Comparison, Failure, Observation, Source
from oracles.errors import InputError
from oracles.serialization import graph_to_json

# Built-in subjects need seconds, unless the case is huge. An outside one may be slow, and gets all the time it needs.
_BUILT_IN_REDUCTION_SECONDS: Final = 30


class Inspection:
    def __init__(self, path: Path, sessions: Sessions) -> None:
        loaded = read_source(path)
        self._path, self._sessions = path, sessions
        self.source = loaded.program if isinstance(loaded, Case) else loaded.graph
        self._record = loaded if isinstance(loaded, Record) else None
        expectations = loaded.expectations if isinstance(loaded, Case) else ()
        self._expected = [each for each in expectations if isinstance(each, (Fails, Diverges))]
        self._wanted = [each for each in self._expected if sessions.selects(each.variant)]
        self._names_any = bool(sessions.named)

    @property
    def has_answer(self) -> bool:
        """Whether the file is a record with a schedule or a phase's result. The subjects get only its graph."""
        return self._record is not None and (self._record.schedule is not None or self._record.before is not None)

    def compare(self) -> dict[str, Comparison]:
        """By target."""
        variants = [each.variant for each in self._wanted]
        return {
            name: self._sessions[name].compare(self.source, [each for each in variants if each.target == name])
            for name in self._sessions.targets
        }

    def focus(self) -> Observation | None:
        """What the header expects, if it still happens, or else the first failure, or else the first divergence."""
        for expected in self._expected:
            if not self._names_any and (flags := self._sessions.missing(expected.variant)):
                raise InputError(
                    f"{self._path}: it concerns an outside subject, which runs only if you name it: "
                    f"add {shlex.join(flags)}"
                )
            if expected in self._wanted:
                for seen in self._sessions[expected.variant.target].result(job_for(expected, self.source)).observations:
                    return seen
        return min(self._observations(), key=lambda seen: not isinstance(seen.what, Failure), default=None)

    def _observations(self) -> list[Observation]:
        return [seen for comparison in self.compare().values() for seen in comparison.result.observations]

    def _failure_to_preserve(self) -> Observation | None:
        """A wrong record can be reduced only with a subject that reproduces its violation."""
        kinds = sorted({violation.kind for violation in self._record.violations()}) if self._record else []
        if not kinds:
            return self.focus()
        for seen in self._observations() if self._names_any else ():
            if isinstance(seen.what, Failure) and seen.what.kind in kinds:
                return seen
        cause = "no subject that you named fails in that way" if self._names_any else "it names no subject"
        raise InputError(
            f"{self._path}: the record is wrong ({', '.join(kinds)}), but {cause}. Each smaller graph needs a new "
            "answer, so name the one that made it with --scheduler or --phase. A phase needs the graph in `before`"
        )

    def panels(self) -> list[Panel]:
        seen = self.focus()
        name = seen.variant.target if seen else next(iter(self._sessions.targets))
        return self._sessions[name].panels(self.source, seen.variant if seen else None)

    def reduce(self, seconds: float | None = None, replacing: Case | None = None) -> tuple[str, str]:
        """The reduced file's text, and a message for the user. `replacing` is the case that it will overwrite."""
        is_outside = any(subject.outside for target in self._sessions.targets.values() for subject in target.subjects)
        deadline = time.time() + (seconds or (float("inf") if is_outside else _BUILT_IN_REDUCTION_SECONDS))
        seen = self._failure_to_preserve()
        target = self._sessions.targets[seen.variant.target] if seen else None
        found = None
        if seen and target:
            found = reduce(self.source, seen, target, self._sessions[target.name].run, deadline)
        if not found or not target:
            raise InputError(f"{self._path}: nothing fails or diverges on it, so there is nothing to reduce")
        seen, what = found.observation, found.observation.what
        note = f"{what.subject}: {what.kind}: {seen.explanation}" if isinstance(what, Failure) else seen.explanation
        flags = shlex.join(target.flags(seen.variant))
        message = f"{note}\nReduced from {_size(self.source)} to {_size(found.source)}, with {flags}"
        if time.time() > deadline:
            message += "\nThe time ran out first. To go on, reduce the result, or give a longer --time"
        if not isinstance(found.source, tree.Program):
            return json.dumps({"origin": REDUCED, **graph_to_json(found.source)}) + "\n", message
        errors = (
            (seen.signature.error,)
            if isinstance(what, Failure) and what.kind == "crash" and seen.signature.error
            else ()
        )
        case = Case(found.source, REDUCED, expectations_of(type(target), seen), notes=(note,), errors=errors)
        return (_carried_over(replacing, case, self._sessions) if replacing else case).render(), message


def case_to_replace(out: Path, source: Path) -> Case | None:
    """The case in `out`, if any. Raises `InputError` unless it is the input or a result of `reduce`, and unedited."""
    if not out.is_file() or not out.stat().st_size:
        return None
    try:
        case = read_case(out)
    except InputError:
        check_output(out, rb'\{"origin": "%s"' % REDUCED.encode())
        return None
    if case.has_comments or not (case.origin == REDUCED or out.samefile(source)):
        raise not_ours(out)
    return case


def _carried_over(old: Case, new: Case, sessions: Sessions) -> Case:
    """`new`, with what `old` says about the same failure, and with the words in it that may be a user's."""

    def failures(case: Case) -> set[Fails]:
        own = [each for each in case.expectations if isinstance(each, Fails)]
        return {replace(each, variant=sessions.general(each.variant)[0]) for each in own}

    if failures(old) & failures(new):
        errors = tuple(sorted({*old.errors, *new.errors}))
        new = replace(new, bug=old.bug, rules=old.rules, shapes=old.shapes, errors=errors)
    if old.is_generated or not (old.notes or old.link or old.bug):
        return new
    notes = tuple(dict.fromkeys((*old.notes, *new.notes)))
    return replace(new, bug=old.bug, link=old.link, notes=notes, is_generated=False)


def _size(source: Source) -> str:
    return f"{tree.size(source)} statements" if isinstance(source, tree.Program) else f"{len(source.nodes)} nodes"
