"""A node's TurboFan as a target: what is known of it before anything runs."""

import re
from collections.abc import Iterator
from typing import ClassVar, Self

from harness.targets.target import Options, Session, Target, Variant
from harness.targets.v8.node import Node, find_node
from harness.targets.v8.session import V8Session
from harness.targets.v8.setups import setups_of
from oracles.errors import InputError


class V8(Target, frozen=True, kw_only=True):
    kind: ClassVar[str] = "v8"

    node: Node

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        if stray := [option for option in options.target_options if not re.match(r"--\S", option)]:
            raise InputError(f"an option of node begins with two dashes, and {stray[0]!r} does not")
        node = find_node(argument, options.target_options)
        return cls(name=f"{cls.kind}-node{node.major}", version=node.version, node=node)

    def check(self) -> None:
        self.node.check()

    def open(self, in_process: bool = False) -> Session:
        return V8Session(self.name, self.node, self.timeout)

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        return (setup.variant(self.name) for setup in setups_of(variant)[0].simpler())

    @classmethod
    def checked(cls, variant: Variant, may_be_general: bool) -> Variant:
        setups = setups_of(variant)
        return setups[0].variant(variant.target) if len(setups) == 1 else variant
