"""The kinds of target, and `--target` to targets. A kind is imported only once it is named."""

import re
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Final

from msgspec.structs import replace

from harness.language.features import ALL, VERSION_2, Feature, parse_features
from harness.targets.target import Options, Target
from oracles.errors import InputError, one_of

KINDS: Final = {
    "pipeline": "harness.targets.pipeline.target:Pipeline",
    "hotspot": "harness.targets.hotspot.target:HotSpot",
    "graal": "harness.targets.graal.target:Graal",
    "v8": "harness.targets.v8.target:V8",
    "run": "harness.targets.source.target:FromSource",
}
#: The kind that needs no `--target`, takes `--phase` and `--scheduler`, and goes unnamed in headers.
DEFAULT: Final = "pipeline"

_SPEC: Final = re.compile(r"(?:([\w.+-]+)=)?([^:]*)(?::(.*))?", re.DOTALL)


def kind_of(name: str) -> type[Target]:
    kind: type[Target] = resolve_name(KINDS[one_of("target", name, KINDS)])
    return kind


def targets_of(options: Options, *, with_default: bool = False) -> tuple[Target, ...]:
    """Each is spelt `[NAME=]KIND[:ARGUMENT]`. Raises `InputError` for one that cannot be used."""
    specs = list(options.targets)
    if with_default or not specs or options.phases or options.schedulers:
        specs.insert(0, DEFAULT)
    parse_features(options.features or "all", ALL)
    targets = [_target(spec, options) for spec in dict.fromkeys(specs)]
    if options.target_options and all(target.kind == DEFAULT for target in targets):
        raise InputError("--target-option needs a --target that takes options")
    if options.language and all(target.kind != "run" for target in targets):
        raise InputError("--language needs a --target run:COMMAND")
    return _checked(targets, (), "--target")


def further_targets(targets: Sequence[Target], specs: Sequence[str], options: Options) -> tuple[Target, ...]:
    """Those of `--also`. The options of a target are for its own kind. Raises `InputError`."""
    kinds, plain = {target.kind for target in targets}, replace(options, target_options=())
    further = [_target(spec, options if _parts(spec)[1] in kinds else plain) for spec in dict.fromkeys(specs)]
    return _checked(further, targets, "--also")


def _checked(targets: Sequence[Target], others: Sequence[Target], flag: str) -> tuple[Target, ...]:
    names = [target.name for target in (*others, *targets)]
    for target in targets:
        if names.count(target.name) > 1:
            raise InputError(f"two targets are called {target.name!r}; name one, as in {flag} other={target.kind}:...")
        target.check()
    return tuple(targets)


def other_builds(targets: Sequence[Target], spec: str, options: Options) -> list[Target]:
    """What `--fixed-by` or `--baseline` names, in the place of each target of its kind."""
    builds = [build for target in targets if (build := target.other_build(spec, options))]
    if not builds:
        kinds = " or ".join(
            dict.fromkeys("a subject" if each.kind == DEFAULT else f"{each.kind}:..." for each in targets)
        )
        raise InputError(f"{spec!r} is no other build of what is under test; name {kinds}")
    for build in builds:
        build.check()
    return builds


def features_for(targets: Sequence[Target], asked: str | None) -> frozenset[Feature]:
    """What the generator draws from: by default what all the targets take. Raises `InputError`.

    An outside subject gets a feature beyond version 2 of the language only if it declares it, even with `all`.
    """
    common = ALL.intersection(*(target.features for target in targets))
    chosen = common if asked is None else parse_features(asked, common)
    for target in targets:
        if any(subject.outside for subject in target.subjects):
            undeclared = chosen - VERSION_2 - target.features
            if named := sorted(undeclared.intersection(map(str.strip, (asked or "").split(",")))):
                raise InputError(f"to get {named[0]!r}, each outside subject must list it under `supports`")
            chosen -= undeclared
    return chosen


def _parts(spec: str) -> tuple[str | None, str, str | None]:
    match = _SPEC.fullmatch(spec)
    assert match is not None
    return match[1], match[2], match[3]


def _target(spec: str, options: Options) -> Target:
    name, kind, argument = _parts(spec)
    if kind == DEFAULT != spec or name == DEFAULT:
        raise InputError(f"--target {DEFAULT} takes no name and no argument; use --phase and --scheduler")
    target = kind_of(kind).from_options(argument, options)
    arguments = []
    if kind != DEFAULT:
        arguments = ["--target", spec, *(f"--target-option={option}" for option in options.target_options)]
        arguments += ["--language", options.language] if options.language else []
    if options.features is not None:
        arguments.append(f"--features={options.features}")
    if options.timeout is not None and options.timeout != target.timeout:
        arguments += ["--timeout", f"{options.timeout:g}s"]
    if any(subject.outside for subject in target.subjects):
        arguments += ["--cwd", str(Path.cwd())]
    return replace(
        target, name=name or target.name, timeout=options.timeout or target.timeout, arguments=tuple(arguments)
    )
