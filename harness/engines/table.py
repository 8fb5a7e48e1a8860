"""The engines by name. Each is imported only once it is named."""

from pkgutil import resolve_name
from typing import Final

from harness.engines.engine import Engine
from oracles.errors import one_of

# With its share of a night, by how much it exposes in that time.
ENGINES: Final = {
    "random": ("harness.engines.random:Random", 0.5),
    "atheris": ("harness.engines.atheris:Atheris", 0.25),
    "exhaustive": ("harness.engines.exhaustive:Exhaustive", 0.15),
    "hypothesis": ("harness.engines.hypothesis:Hypothesis", 0.1),
}


def engine_named(name: str) -> type[Engine]:
    engine: type[Engine] = resolve_name(ENGINES[one_of("engine", name, ENGINES)][0])
    return engine
