import schedfuzz


def careless(graph, strategy):
    return schedfuzz.schedule(graph, strategy, "unaware")


def fussy(graph, strategy):
    if any(node.op == "loop_begin" for node in graph.nodes.values()):
        raise ValueError("no loops yet")
    return schedfuzz.schedule(graph, strategy)
