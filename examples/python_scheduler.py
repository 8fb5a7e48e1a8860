"""A small scheduler with a bug, for `docs/your-scheduler.md`.

    schedfuzz fuzz --time 10s --scheduler examples.python_scheduler:schedule

Each floating node starts in its earliest block. A read with a single fixed user then sinks to just before that
user, if the walk back from there finds no kill on the way.
"""

from collections import defaultdict

from schedfuzz import Graph, Node, Schedule, Strategy

BEGINS = ("start", "begin", "merge", "loop_begin", "loop_exit")


def schedule(graph: Graph, strategy: Strategy) -> Schedule:
    nodes = graph.nodes
    order = control_order(graph)
    rank = {id: position for position, id in enumerate(order)}
    before = {after: node for node in nodes.values() for after in node.next}
    # A floating node runs just after the fixed node that it is attached to.
    attached = {id: id for id in order}
    attached |= {node.id: owner for node in nodes.values() if (owner := node.merge or node.exit)}
    floating: list[int] = []

    def attach(id: int) -> int:
        if id not in attached:
            attached[id] = max(map(attach, needs(nodes[id])), key=rank.__getitem__, default=order[0])
            floating.append(id)
        return attached[id]

    users: dict[int, list[Node]] = defaultdict(list)
    for node in nodes.values():
        if node.op != "frame_state":
            attach(node.id)
        for source in set(needs(node)):
            users[source].append(node)
    for read in (nodes[id] for id in floating if nodes[id].op == "floating_read" and strategy != "earliest"):
        user, *others = users[read.id]
        if not others and user.id in rank and not killed_on_the_way(graph, before, read, user):
            attached[read.id] = before[user.id].id

    following = defaultdict(list)
    for id in floating:
        following[attached[id]].append(id)
    blocks: Schedule = {}
    for id in order:
        if nodes[id].op in BEGINS:
            listed = blocks[id] = []
        listed += [id, *following[id]]
    return blocks


def killed_on_the_way(graph: Graph, before: dict[int, Node], read: Node, user: Node) -> bool:
    if read.last_access is None:
        return False
    access = graph.nodes[read.last_access]
    seen = {access.merge or access.exit or access.id}
    stack = predecessors(graph, before, user)
    while stack:
        node = stack.pop()
        if node.id not in seen:
            seen.add(node.id)
            if node.location == read.location or read.location in node.kills or "any" in node.kills:
                return True
            stack += predecessors(graph, before, node)
    return False


def predecessors(graph: Graph, before: dict[int, Node], node: Node) -> list[Node]:
    ends = node.ends[:1] if node.op == "loop_begin" else node.ends
    return [before[node.id]] if node.id in before else [graph.nodes[end] for end in ends]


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
