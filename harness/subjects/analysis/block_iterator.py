"""The reentrant block iterator: a state carried forwards over blocks, with each loop left to the client.

States are values that nobody changes, so a split needs no copies. The order in which branches are taken
affects no result, so blocks are simply taken in block order.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from harness.subjects.defects import Tripped

State = TypeVar("State")


class BlockIterator(ABC, Generic[State]):
    def __init__(self) -> None:
        #: The state at each block's end, as of the last pass over it.
        self.out: dict[CfgBlock, State] = {}
        self._at_exit: dict[CfgBlock, State] = {}

    @abstractmethod
    def process_block(self, block: CfgBlock, state: State) -> State: ...

    @abstractmethod
    def merge(self, block: CfgBlock, states: list[State]) -> State: ...

    @abstractmethod
    def process_loop(self, loop: CfgLoop, state: State) -> list[State]:
        """Calls `loop_pass` as often as it likes, and gives the state at each of the loop's exits."""

    def walk(self, cfg: Cfg, state: State) -> None:
        self.out[cfg.start] = self.process_block(cfg.start, state)
        self._visit(block for block in cfg.blocks[1:] if block.loop_depth == (block.op == "loop_begin"))

    def loop_pass(self, loop: CfgLoop, state: State) -> tuple[list[State], list[State]]:
        """One pass from the header. Gives the states at the back edges and at the exits."""
        self.out[loop.header] = self.process_block(loop.header, state)
        self._visit(loop.members[1:])
        return [self.out[end] for end in loop.header.preds[1:]], [self.out[e.preds[0]] for e in loop.exits]

    def _visit(self, blocks: Iterable[CfgBlock]) -> None:
        for block in blocks:
            if block.op == "begin":
                state = self.out[block.preds[0]]
            elif block.op == "merge":
                check_has_several_ends(block)
                state = self.merge(block, [self.out[source] for source in block.preds])
            elif block.op == "loop_exit":
                state = self._at_exit[block]
            else:
                assert block.loop is not None
                exits = self.process_loop(block.loop, self.out[block.preds[0]])
                self._at_exit.update(zip(block.loop.exits, exits, strict=True))
                continue
            self.out[block] = self.process_block(block, state)


def check_has_several_ends(block: CfgBlock) -> None:
    if block.op == "merge" and len(block.preds) == 1:
        raise Tripped(f"single-end-merge: the block iterator cannot pass merge {block.id}")
