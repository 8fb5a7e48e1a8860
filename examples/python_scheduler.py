"""A small scheduler with a bug, for `docs/your-scheduler.md`.

    schedfuzz fuzz --time 10s --scheduler examples.python_scheduler:schedule

Each floating node starts in its earliest block. A read with a single fixed user then sinks to just before that
user, if the walk back from there finds no kill on the way.
"""

from collections.abc import Iterator

from schedfuzz import Graph, Node, Schedule, Strategy

BEGINS = ("start", "begin", "merge", "loop_begin", "loop_exit")


def schedule(graph: Graph, strategy: Strategy) -> Schedule:
    nodes = graph.nodes
    order = control_order(graph)
    # A floating node runs just after the fixed node that it is attached to.
    attached = {id: id for id in order}
    attached |= {node.id: owner for node in nodes.values() if (owner := node.merge or node.exit)}
    floating: list[int] = []

    def attach(id: int) -> int:
        if id not in attached:
            attached[id] = max(map(attach, needs(nodes[id])), key=order.index, default=order[0])
            floating.append(id)
        return attached[id]

    for node in nodes.values():
        if node.op != "frame_state":
            attach(node.id)
    for read in (nodes[id] for id in floating if nodes[id].op == "floating_read" and strategy != "earliest"):
        users = [user for user in nodes.values() if read.id in needs(user)]
        if len(users) == 1 and users[0].id in order and not killed_on_the_way(graph, read, users[0]):
            attached[read.id] = next(predecessors(graph, users[0])).id

    blocks: Schedule = {}
    for id in order:
        if nodes[id].op in BEGINS:
            listed = blocks[id] = []
        listed += [id, *(other for other in floating if attached[other] == id)]
    return blocks


def killed_on_the_way(graph: Graph, read: Node, user: Node) -> bool:
    if read.last_access is None:
        return False
    access = graph.nodes[read.last_access]
    seen = {access.merge or access.exit or access.id}
    stack = list(predecessors(graph, user))
    while stack:
        node = stack.pop()
        if node.id not in seen:
            seen.add(node.id)
            if node.location == read.location or read.location in node.kills or "any" in node.kills:
                return True
            stack += predecessors(graph, node)
    return False


def predecessors(graph: Graph, node: Node) -> Iterator[Node]:
    ends = node.ends[:1] if node.op == "loop_begin" else node.ends
    return (other for other in graph.nodes.values() if node.id in other.next or other.id in ends)


def needs(node: Node) -> list[int]:
    return [id for id in (*node.inputs, node.last_access, node.guard, node.anchor) if id is not None]


def control_order(graph: Graph) -> list[int]:
    """The fixed nodes, block by block, each after all that dominate it."""
    nodes = graph.nodes
    merge_of = {end: node for node in nodes.values() for end in node.ends if nodes[end].op == "end"}
    order: list[int] = []
    stack = [id for id, node in nodes.items() if node.op == "start"]
    while stack:
        order.append(id := stack.pop())
        stack += nodes[id].next
        if (merge := merge_of.get(id)) and all(end in order for end in merge.ends if end in merge_of):
            stack.append(merge.id)
    return order
