"""Java's own syntax. Java makes every check of the language by itself."""

from collections.abc import Sequence
from typing import Final

from harness.language import tree
from harness.language.emit.writer import COMMONEST_TERMS, Writer
from harness.language.methods import is_class_test
from harness.language.statics import Namespace
from harness.language.tree import Compare, Expression, Local, Statement, Term, Type
from oracles.types import ELEMENTS, OBJECT, STRING, TYPES

_KEYWORDS: Final = """
    _ abstract assert boolean break byte case catch char class const continue default do double else enum extends
    false final finally float for goto if implements import instanceof int interface long native new null package
    private protected public return short static strictfp super switch synchronized this throw throws transient true
    try void volatile while yield
"""
# What the class around the program uses, and the methods that every class has.
_OURS: Final = """
    java sun Double Float Math String System LOADED UNSAFE check codeOf collections main state unsafe
    clone equals finalize getClass hashCode notify notifyAll toString wait
"""
VIEWS: Final = [f"{prefix}_{row.name.upper()}" for prefix in ("VIEW", "UNSAFE_BASE") for row in ELEMENTS.values()]
RESERVED: Final = frozenset([*_KEYWORDS.split(), *_OURS.split(), *VIEWS])


def java_type(type: Type | None) -> str:
    return "void" if type is None else type.replace(OBJECT, "Obj").replace(STRING, "String")


def class_name(name: str | None) -> str:
    """The prefix keeps it apart from the library's classes, and from the one around it."""
    return f"Obj{name or ''}"


class Java(Writer):
    language = "java"

    def __init__(self, names: Namespace) -> None:
        super().__init__(names, Namespace(RESERVED))
        #: Whether the code so far uses the class `Thrown`.
        self.throws = False
        self.handlers = 0

    def declaration(self, type: Type) -> str:
        return java_type(type)

    def parameters(self, parameters: Sequence[Local]) -> str:
        return ", ".join([f"{java_type(each.type)} {each.name}" for each in parameters])

    def heading(self, name: str, parameters: Sequence[Local], result: Type | None) -> str:
        return f"static {java_type(result)} {name}({self.parameters(parameters)})"

    def throw(self, code: Expression) -> str:
        self.throws = True
        return f"throw new Thrown({self.term(code)});"

    def catch(self) -> tuple[str, str]:
        self.handlers += 1
        caught = self.names.name(f"caught{self.handlers}")
        return f"catch (RuntimeException {caught})", f"codeOf({caught})"

    def simple(self, statement: Statement) -> str:
        match statement:
            case tree.StoreElement(array, index, value):
                return f"{self.term(tree.LoadElement(array, index))} = {self._narrowed(array, value)}"
            case tree.Copy():
                return f"System.arraycopy({self.listed(tree.operands(statement))})"
            case tree.Fill(array, start, stop, value):
                return f"java.util.Arrays.fill({self.listed((array, start, stop))}, {self._narrowed(array, value)})"
        return super().simple(statement)

    def _narrowed(self, array: Expression, value: Expression) -> str:
        row = ELEMENTS[tree.type_of(array)]
        return self.term(value) if row.name == row.promoted else f"({row.name}) {self.operand(value)}"

    def term(self, term: Term) -> str:
        if term.__class__ in COMMONEST_TERMS:
            return Writer.term(self, term)
        match term:
            case tree.TypedConst(type, text):
                if TYPES[type].kind == "string":
                    return f'"{text}"'
                named = {"NaN": "NaN", "Infinity": "POSITIVE_INFINITY", "-Infinity": "NEGATIVE_INFINITY"}
                return f"{type.title()}.{named[text]}" if text in named else text + TYPES[type].suffix
            case tree.Null(type):
                return f"(({java_type(type)}) null)"
            case tree.New():
                return f"new {class_name(None)}()"
            case tree.Construct(name, arguments):
                return f"new {class_name(name)}({self.listed(arguments)})"
            case tree.NewArray(type, length):
                return f"new {java_type(ELEMENTS[type].name)}[{self.term(length)}]"
            case tree.Clone(original):
                return f"{self.operand(original)}.clone()"
            case tree.Cast(tested, name):
                return f"(({class_name(name)}) {self._upcast(tested)})"
            case tree.InstanceOf(tested, name):
                return f"({self._upcast(tested)} instanceof {class_name(name)} ? 1 : 0)"
        return super().term(term)

    def comparison(self, test: Compare) -> str:
        if is_class_test(test):
            return self.term(test.left)[1:].removesuffix(" ? 1 : 0)")
        if isinstance(test.left, (tree.Cast, tree.Construct)):
            return f"({class_name(None)}) {super().comparison(test)}"
        return super().comparison(test)

    def _upcast(self, term: Expression) -> str:
        """Java refuses to test or cast between classes that are not related."""
        is_of_class = isinstance(term, (tree.Cast, tree.Construct))
        return f"({class_name(None)}) {self.term(term)}" if is_of_class else self.operand(term)
