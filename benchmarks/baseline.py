"""What a user would write in place of schedfuzz's generator: the same language as recursive Hypothesis strategies."""

from functools import cache

from hypothesis import strategies as st

from harness.language import tree

_LOCATIONS = st.sampled_from("abcd")
_NAMES = st.sampled_from("xyzw")
_ATOMS = (
    st.builds(tree.Const, st.integers(0, 9)) | st.builds(tree.Param, st.integers(0, 3)) | st.builds(tree.Local, _NAMES)
)
_VALUES = _ATOMS | st.builds(tree.Binary, st.sampled_from(["add", "sub", "mul", "xor"]), _ATOMS, _ATOMS)
_CONDITIONS = st.builds(tree.Compare, st.sampled_from(["less", "equal"]), _ATOMS, _ATOMS)
_STATES = st.none() | st.tuples(_ATOMS)
_READS = st.builds(tree.Read, _LOCATIONS, _ATOMS, st.none() | _CONDITIONS)
_KILLS = st.just(("any",)) | st.lists(_LOCATIONS, max_size=3, unique=True).map(tuple)
_SIMPLE = st.one_of(
    st.builds(tree.Assign, _NAMES, _READS | _VALUES),
    st.builds(tree.Write, _LOCATIONS, _ATOMS, _VALUES, _STATES),
    st.builds(tree.Invoke, st.builds(tree.Call, _KILLS, st.lists(_ATOMS, max_size=2).map(tuple), _STATES)),
)


def programs(statements: int) -> st.SearchStrategy[tree.Program]:
    """Programs of exactly that many statements."""
    return st.builds(
        lambda body, last: tree.Program((*body, last)), _bodies(statements - 1, False), st.builds(tree.Return, _VALUES)
    )


@cache
@st.composite
def _bodies(draw: st.DrawFn, budget: int, in_loop: bool) -> tree.Body:
    body: list[tree.Statement] = []
    while budget:
        kind = draw(
            st.sampled_from(["simple"] * 5 + ["if", "if", "repeat", "while", "do", "switch"] + ["jump"] * in_loop)
        )
        inner = 0 if kind in ("simple", "jump") else draw(st.integers(0, budget - 1))
        budget -= 1 + inner
        if kind == "simple":
            body.append(draw(_SIMPLE))
        elif kind == "jump":
            body.append(draw(st.sampled_from([tree.Break(), tree.Continue()])))
        elif kind in ("if", "switch"):
            first = draw(st.integers(0, inner))
            arms = draw(_bodies(first, in_loop)), draw(_bodies(inner - first, in_loop))
            body.append(tree.If(draw(_CONDITIONS), *arms) if kind == "if" else tree.Switch(draw(_ATOMS), arms))
        elif kind == "repeat":
            body.append(tree.Repeat(draw(_ATOMS), draw(_bodies(inner, True))))
        else:
            body.append(
                (tree.While if kind == "while" else tree.DoWhile)(draw(_CONDITIONS), draw(_bodies(inner, True)))
            )
    return tuple(body)
