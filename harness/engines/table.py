"""The engines by name. Each is imported only once it is named."""

from pkgutil import resolve_name
from typing import Final

from harness.engines.engine import Engine
from harness.generate.choices import share
from oracles.errors import one_of

_CLASSES: Final = {
    "random": "harness.engines.random:Random",
    "atheris": "harness.engines.atheris:Atheris",
    "exhaustive": "harness.engines.exhaustive:Exhaustive",
    "hypothesis": "harness.engines.hypothesis:Hypothesis",
}
# Each with its share of a night.
ENGINES: Final = {name: (path, share("engine", name)) for name, path in _CLASSES.items()}
#: It needs a case, and so has no part in a night.
AROUND: Final = "around"


def engine_named(name: str) -> type[Engine]:
    path = "harness.engines.around:Around" if name == AROUND else _CLASSES[one_of("engine", name, _CLASSES)]
    engine: type[Engine] = resolve_name(path)
    return engine
