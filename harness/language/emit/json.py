"""The program tree to and from JSON values. Each node is an object with its class's name as `kind`, and its fields."""

from typing import Any, Final

import msgspec

from harness.language.errors import Invalid
from harness.language.features import VERSION_2, features_of
from harness.language.tree import Program
from harness.language.validity import validate
from oracles.errors import InputError
from oracles.serialization import expect_format

VERSION: Final = 2


def program_to_json(program: Program) -> dict[str, Any]:
    """The program as a value for `json.dumps`, in the oldest version that can hold it."""
    # By way of text, since `to_builtins` would keep tuples.
    fields = msgspec.json.decode(msgspec.json.encode(program))
    if features_of(program) <= VERSION_2:
        del fields["classes"]
    return {"format": "program", "version": VERSION if "classes" in fields else 1, **fields}


def program_from_json(value: object) -> Program:
    """Raises `InputError` unless the value is a valid program."""
    try:
        program = msgspec.convert(expect_format(value, "program", VERSION), Program)
        validate(program, any_size=True)
    except (msgspec.ValidationError, Invalid, RecursionError, UnicodeError) as error:
        raise InputError(f"not a valid program: {error}") from None
    return program
