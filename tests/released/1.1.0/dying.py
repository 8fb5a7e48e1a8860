import os
import signal

import schedfuzz
from schedfuzz import tree


def digests(program, inputs):
    if any(isinstance(each, tree.Switch) for each in tree.statements(program.body)):
        os.kill(os.getpid(), signal.SIGSEGV)
    return [schedfuzz.digest(program, row) for row in inputs]


def schedule(graph, strategy):
    if any(node.op == "switch" for node in graph.nodes.values()):
        os.kill(os.getpid(), signal.SIGSEGV)
    return schedfuzz.schedule(graph, strategy)
