"""Which failures are not new. Each witness of each failing case is asked about, so a known bug hides no other."""

from collections.abc import Iterator, Mapping
from typing import Final

from msgspec.structs import replace

from harness.campaign.plan import Build, Plan
from harness.engines.engine import Tried
from harness.targets.edges import family_of
from harness.targets.sessions import Sessions
from harness.targets.target import Failure, Job, Observation, Result, Source, Traits, is_our_fault, is_silence
from oracles.violations import KINDS

# The key of the one witness of a failure that has none of its own.
_WHOLE: Final = -1


def witnesses_of(seen: Observation) -> Mapping[int, Traits]:
    """A crash that a target knows by its outline needs no reduction to be told from others."""
    is_wrong_answer = isinstance(seen.what, Failure) and seen.what.kind in KINDS and seen.what.kind != "crash"
    if seen.witnesses or is_wrong_answer or seen.outline not in seen.essence:
        return seen.witnesses
    return {0: Traits([seen.outline])}


class Excuses:
    def __init__(self, plan: Plan) -> None:
        self._accepted = plan.accepted
        self._builds = [(build, Sessions([build.target])) for build in plan.builds]

    def close(self) -> None:
        for _, sessions in self._builds:
            sessions.close()

    def applied(self, tried: Tried) -> Tried:
        if tried.program is None or all(result.status != "failed" for result in tried.results):
            return tried
        program, results = tried.program, []
        for result in tried.results:
            results.append(
                replace(result, observations=[p for s in result.observations for p in self.split(program, s)])
            )
        return replace(tried, results=tuple(results))

    def split(self, source: Source, seen: Observation, *, by_corpus: bool = True) -> Iterator[Observation]:
        """An observation for each excuse, with the witnesses that it excuses, and one for those that have none."""
        what = seen.what
        if not isinstance(what, Failure) or what.defects or is_our_fault(what):
            yield seen
            return
        left = dict(witnesses_of(seen)) or {_WHOLE: Traits()}

        def taken(keys: list[int], failure: Failure) -> Iterator[Observation]:
            witnesses = {key: left.pop(key) for key in keys}
            if witnesses:
                yield replace(seen, what=failure, witnesses={} if _WHOLE in witnesses else witnesses)

        for build, results in self._results(source, seen, "fix"):
            gone = [key for key, traits in left.items() if all(_lacks(each, what, key, traits) for each in results)]
            yield from taken(gone, replace(what, bug=build.name, excuse="fix"))
            if not left:
                return
        for bug in self._accepted if by_corpus and _WHOLE not in left else ():
            if bug.concerns(what, seen.variant):
                covered = [key for key, traits in left.items() if bug.covers(traits)]
                yield from taken(covered, replace(what, bug=bug.name, excuse="corpus"))
        for _, results in self._results(source, seen, "baseline") if left else ():
            old = [key for key, traits in left.items() if any(_shows(each, what, key, traits) for each in results)]
            yield from taken(old, replace(what, excuse="baseline"))
        yield from taken([*left], what)

    def _results(self, source: Source, seen: Observation, excuse: str) -> Iterator[tuple[Build, list[Result]]]:
        """Each build's results. One that passes is asked again, to try harder."""
        for build, sessions in self._builds:
            if build.excuse == excuse and not sessions.missing(seen.variant):
                results = [*next(sessions.run([Job(source, seen.variant)]))]
                if results[0].status == "passed":
                    results += next(sessions.run([Job(source, seen.variant, seeking=seen.what)]))
                yield build, results


def _shows(result: Result, what: Failure, key: int, traits: Traits) -> bool:
    family = family_of(what.kind)
    alike = [s for s in result.observations if isinstance(s.what, Failure) and family_of(s.what.kind) == family]
    return any(key == _WHOLE or witnesses_of(seen).get(key) == traits for seen in alike)


def _lacks(result: Result, what: Failure, key: int, traits: Traits) -> bool:
    """Whether the witness is gone for certain. A build that dies, or fails at an earlier stage, proves nothing."""
    if result.status not in ("passed", "failed") or _shows(result, what, key, traits):
        return False
    earlier = KINDS[: KINDS.index(family_of(what.kind))] if what.kind in KINDS else ()
    others = [seen.what for seen in result.observations if isinstance(seen.what, Failure)]
    return not any(is_silence(other) or other.kind in earlier for other in others)
