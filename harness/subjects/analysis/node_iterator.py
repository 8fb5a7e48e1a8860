"""The post-order node iterator of 2012. Despite its name it runs forwards, and sees each fixed node once.

Nothing makes an exit wait for its loop's body, and there is no second pass.
"""

from abc import ABC, abstractmethod
from collections import Counter, deque
from typing import Generic, TypeVar

from oracles.graph import Graph, Node

State = TypeVar("State")


class NodeIterator(ABC, Generic[State]):
    @abstractmethod
    def clone(self, state: State) -> State: ...

    @abstractmethod
    def visit(self, node: Node, state: State) -> None: ...

    @abstractmethod
    def merge(self, merge: Node, state: State, others: list[State]) -> None: ...

    @abstractmethod
    def loop_begin(self, header: Node, state: State) -> None: ...

    @abstractmethod
    def loop_ends(self, header: Node, state: State, ends: list[State]) -> None: ...

    def walk(self, graph: Graph, state: State) -> None:
        nodes = graph.nodes
        start, owner = graph.derived(_landmarks)
        saved = {start.id: state}
        arrived: Counter[int] = Counter()
        queue = deque([start])
        while queue:
            node = queue.popleft()
            state = self.clone(saved[node.ends[0] if node.ends else node.id])
            if node.op == "merge" and len(node.ends) > 1:
                self.merge(node, state, [saved[end] for end in node.ends[1:]])
            elif node.op == "loop_begin":
                self.loop_begin(node, state)
                saved[node.id] = state
                state = self.clone(state)

            while len(node.next) == 1:
                self.visit(node, state)
                node = nodes[node.next[0]]

            # Successors go to the front one by one, so the last of them runs first.
            for successor in node.next:
                saved[successor] = state
                queue.appendleft(nodes[successor])
            if node.id in owner:
                saved[node.id] = state
                merge = owner[node.id]
                arrived[merge.id] += 1
                complete = arrived[merge.id] == len(merge.ends)
                if node.op == "end" and (complete or merge.op == "loop_begin"):
                    queue.append(merge)
                elif complete:
                    self.loop_ends(merge, saved[merge.id], [saved[end] for end in merge.ends[1:]])


def _landmarks(graph: Graph) -> tuple[Node, dict[int, Node]]:
    """The start node, and the merge or header that lists each end."""
    nodes = graph.nodes.values()
    start = next(node for node in nodes if node.op == "start")
    return start, {end: node for node in nodes for end in node.ends}
