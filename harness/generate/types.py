"""The rows of the table of types that one program uses."""

from typing import Final

from harness.generate.choices import Swarm
from harness.language.features import Feature
from oracles.types import (
    ARRAY_TYPES,
    INT,
    NUMBER_TYPES,
    OBJECT,
    TYPES,
    VALUE_TYPES,
    Type,
    element_of,
    is_array,
    is_number,
    is_reference,
)

_NUMBER_ARRAYS: Final = [array for array in ARRAY_TYPES if is_number(element_of(array))]
_OTHERS: Final = [type for type in VALUE_TYPES if type not in (*NUMBER_TYPES, *_NUMBER_ARRAYS)]


class ProgramTypes:
    def __init__(self, types: set[Type], features: frozenset[Feature]) -> None:
        self.all = [type for type in VALUE_TYPES if type in types]
        self.numbers = list(filter(is_number, self.all))
        self.integers = [type for type in self.numbers if TYPES[type].kind == "integer"]
        self.references = list(filter(is_reference, self.all))
        self.arrays = list(filter(is_array, self.all))
        self.number_arrays = [array for array in self.arrays if array in _NUMBER_ARRAYS]
        #: The references that may be parameters, be compared and be kept in fields.
        self.aliased = [type for type in self.references if ("arrays" if is_array(type) else "objects") in features]
        #: What a field or static can hold, and what any location can.
        self.of_fields = self.numbers + (self.aliased if "objects" in features else []) if OBJECT in types else []
        self.in_memory = list(dict.fromkeys([INT, *self.of_fields, *map(element_of, self.arrays)]))


def draw_types(swarm: Swarm, features: frozenset[Feature]) -> ProgramTypes:
    """Of the numbers and their arrays a program has only a few, so that its accesses meet."""
    types = {INT, *(type for type in _OTHERS if TYPES[type].feature in features)}
    if not features.isdisjoint(("objects", "allocation", "references", "classes")):
        types.add(OBJECT)
    if numbers := [type for type in NUMBER_TYPES if TYPES[type].feature in features]:
        types.update(swarm.sample(numbers, swarm.choose("further number types")))
    if not features.isdisjoint(("arrays", "copy", "references", "views", "intrinsics")):
        offered = [array for array in _NUMBER_ARRAYS if element_of(array) in types]
        types.update(swarm.sample(offered, swarm.choose("array types")))
        types.update(swarm.choose("added array type"))
        types.update([array for array in offered if TYPES[array].feature and swarm.chance("array of a further type")])
    return ProgramTypes(types, features)
