import schedfuzz
from schedfuzz import tree


def inside(program, outer, inner):
    around = [each for each in tree.statements(program.body) if isinstance(each, outer)]
    return any(isinstance(each, inner) for one in around for each in tree.statements((one,)))


def digests(program, inputs):
    assert not inside(program, tree.Switch, tree.Write), "no writes in switches yet"
    return [schedfuzz.digest(program, row) ^ inside(program, tree.Loop, tree.Invoke) for row in inputs]
