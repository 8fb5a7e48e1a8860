"""A node's TurboFan as a target: what is known of it before anything runs."""

import re
from typing import ClassVar, Self

from harness.targets.jit.default_flags import Launcher
from harness.targets.jit.target import JitTarget
from harness.targets.target import Options
from harness.targets.v8.driver import V8Driver
from harness.targets.v8.launcher import node_launcher
from harness.targets.v8.node import NodeJs, find_node, flag_name
from harness.targets.v8.setups import FLAGS, V8Setup
from oracles.errors import InputError


class V8(JitTarget, frozen=True, kw_only=True):
    kind: ClassVar[str] = "v8"
    setups: ClassVar[type[V8Setup]] = V8Setup

    node: NodeJs

    @classmethod
    def from_options(cls, argument: str | None, options: Options) -> Self:
        if stray := [option for option in options.target_options if not re.match(r"--\S", option)]:
            raise InputError(f"an option of node begins with two dashes, and {stray[0]!r} does not")
        node = find_node(argument, options.target_options)
        return cls(name=f"{cls.kind}-node{node.major}", version=node.version, node=node)

    def check(self) -> None:
        self.node.check()

    def driver(self, in_process: bool) -> V8Driver:
        return V8Driver(self.node, self.timeout)

    def launcher(self, setup: V8Setup) -> Launcher:
        return node_launcher(self.node, setup.style)

    def switched_off(self, setup: V8Setup) -> dict[str, V8Setup]:
        """An optimization is on if its `--no-` flag is absent, or its other flag present."""
        on = [flag for flag in FLAGS if flag.startswith("--no-") != (flag in setup.flags)]
        return {flag_name(flag): setup.toggled(flag) for flag in on if self.node.may_set(flag)}
