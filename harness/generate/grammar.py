"""The one grammar: whole programs, put together from `productions`.

They aim at what stresses a scheduler: a read that stays live, is used far away, and has few kills between, each
in an awkward place. Any other kill would stop the read first, and hide a fault at that one.
"""

from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from harness.generate.choices import Pick
from harness.generate.constructs import FeatureGrammar
from harness.generate.nests import Nests
from harness.generate.productions import Grammar, leaves
from harness.generate.profile import UNREAD, draw_profile
from harness.generate.swarm import draw_features, draw_swarm
from harness.language import edits, tree
from harness.language.features import NONE, Feature
from harness.language.tree import Binary, Body, Const, Expression, Local, Program, Statement

_AMONG_LOOPS: Final = ("read", "write", "update", "if")


def generate(pick: Pick, features: frozenset[Feature] = NONE) -> Program:
    """A valid program that has some of these features, and no others."""
    if features and (chosen := draw_features(pick, features)):
        return _with_features(pick, chosen)
    grammar = Grammar(pick, draw_profile(pick))
    return Program(_returning(grammar, _OUTLINES[grammar.profile.outline](grammar)))


def _with_features(pick: Pick, features: frozenset[Feature]) -> Program:
    profile, has_nests = draw_profile(pick), "counted" in features and pick(4) > 0
    if has_nests and profile.outline != "sequence":
        profile = replace(profile, outline="sequence", menu=_AMONG_LOOPS)
    grammar = FeatureGrammar(pick, profile, draw_swarm(pick, features))
    # A field counts as `objects` unless something is allocated, and an element as `arrays` unless something is copied.
    allocation = (
        grammar.allocate(("object",)) if "allocation" in features and ("objects" not in features or pick(2)) else ()
    )
    if grammar.swarm.private:
        allocation += grammar.allocate_private()
    body = Nests(grammar).body() if has_nests else _OUTLINES[profile.outline](grammar)
    if "copy" in features and "arrays" not in features:
        body = _anywhere(grammar, body, *grammar.straight(grammar.one_of(("copy", "fill", "clone"))))
    if grammar.pointers:
        # Nothing else shows what became of an object that does not escape.
        body += grammar.read_private() if grammar.swarm.private else (grammar.assign(grammar.read(), "last"),)
    return Program(_returning(grammar, allocation + body), tuple(grammar.helpers), grammar.swarm.array_length)


def _returning(grammar: Grammar, body: Body) -> Body:
    result: Expression = Local(grammar.filled[-1]) if grammar.filled else Const(0)
    for local in map(Local, grammar.filled[:-1]):
        if not grammar.rarely(4):
            result = Binary("add", local, result) if grammar.pick(2) else Binary("xor", result, local)
    return (*body, tree.Return(result))


def _sequence(grammar: Grammar) -> Body:
    """Statements of all sorts."""
    body: Body = (grammar.read_statement(),) if grammar.pick(2) else ()
    body += grammar.statements(grammar.profile.statements - 2 - len(body), 0)
    if grammar.rarely(3):
        # A read, its kill and its only use side by side, which tries the order within a block.
        read = grammar.read()
        body = _anywhere(grammar, body, tree.Assign("near", read), *grammar.kill(read), _use(grammar, "near"))
    elif grammar.pick(2):
        body += (grammar.read_statement(),)
    # Without a split below it, no read has anywhere to go.
    if grammar.rarely(4) or not any(map(_splits, body)):
        body += grammar.compound(grammar.one_of(("if", "loop")), grammar.pick(2), 0)
    if grammar.filled and grammar.rarely(24):
        return body
    return _with_far_read(grammar, body, max(n for n, statement in enumerate(body) if _splits(statement)))


def _one_hazard(grammar: Grammar) -> Body:
    """Bare control flow, with one read, one kill and one use."""
    body = grammar.statements(1 + grammar.pick(min(grammar.profile.statements, 7)), 0)
    if not any(map(_splits, body)):
        body += grammar.compound("if", 0, 0)
    read = grammar.read()
    body = _anywhere(grammar, body, *grammar.kill(read))
    if grammar.rarely(4):
        split = next(n for n, statement in enumerate(body) if _splits(statement))
        body = body[:split] + _anywhere(grammar, body[split:], _use(grammar, "far"), not_first=True)
    else:
        grammar.filled.append("far")
        if grammar.rarely(8):
            return _anywhere(grammar, body, tree.Assign("far", read))
    return (tree.Assign("far", read), *body)


def _one_loop(grammar: Grammar) -> Body:
    """Nothing comes before the loop, so each location is first met inside it, and often after a branch."""
    grammar.scopes.append(("l0", True))
    body = grammar.compound(grammar.one_of(("if", "if", "switch")), grammar.pick(3), 1) if grammar.pick(2) else ()
    body += grammar.statements(min(grammar.profile.statements, 12) - 3, 1)
    body = _with_far_read(grammar, body, len(body))
    if grammar.pick(2):
        body += grammar.compound("if", 0, 1)
    grammar.scopes.pop()
    body = grammar.loop(body, "l0" if "l0" in grammar.jumped_to else None)
    return (*body, _use(grammar, grammar.one_of(grammar.filled))) if grammar.pick(2) else body


_OUTLINES = {"sequence": _sequence, "one hazard": _one_hazard, "one loop": _one_loop}


def _with_far_read(grammar: Grammar, body: Body, latest: int) -> Body:
    """One read that nothing touches until the end of the program, so that it has the whole way to go."""
    position = grammar.pick(latest + 1)
    return (*body[:position], grammar.assign(grammar.read(), "far"), *body[position:])


def _use(grammar: Grammar, name: str) -> Statement:
    """Each way in which a fixed node can need a value, without killing anything that is read."""
    value = Local(name)
    uses: Body = (
        tree.Write(UNREAD, Const(0), value),
        tree.Write(UNREAD, Const(0), Binary("add", value, Const(1))),
        tree.Write(UNREAD, Const(0), tree.Read(grammar.profile.locations[-1], value)),
        tree.Write(UNREAD, Const(0), Const(1), (value,)),
        tree.Invoke(tree.Call((), (value,))),
        tree.If(tree.Compare("less", value, Const(975)), ()),
    )
    return grammar.one_of(uses)


def _anywhere(grammar: Grammar, body: Body, *run: Statement, not_first: bool = False) -> Body:
    """`body` with the statements in one of its places, all equally likely however deep they are."""
    lists = [body, *(inner for each in tree.statements(body) for inner in tree.bodies(each))]
    remaining = not_first + grammar.pick(sum(len(code) + (not leaves(code)) for code in lists) - not_first)

    def inserted(code: Body) -> Iterator[Body]:
        nonlocal remaining
        places = len(code) + (not leaves(code))
        if remaining < places:
            yield (*code[:remaining], *run, *code[remaining:])
        remaining -= places

    return next(edits.body_variants(body, inserted))


def _splits(statement: Statement) -> bool:
    return isinstance(statement, (tree.If, tree.Switch, tree.Loop))
