"""Every odd of the search, by name. A choice that is not named here is uniform among what the program offers.

A row is one of two things:

    "name": (10, 50)             a chance in percent. Each program draws one of these, and keeps it.
    "name": {a: 3, b: (0, 2)}    a distribution. Where an outcome has several weights, each program draws one.

The outcomes of a builder's menu are the names of its generators. The simplest outcome comes first.
"""

from typing import Any, Final

from harness.language.features import Feature

Row = tuple[int, ...] | dict[Any, int | tuple[int, ...]]

# fmt: off
WEIGHTS: Final[dict[str, Row]] = {
    # The search. Engines have their shares of a night by how much they expose in that time.
    "engine": {"random": 10, "atheris": 5, "exhaustive": 3, "hypothesis": 2},
    "case": {"hazards": 6, "reached reads": 1, "free": 2},
    "offspring": {"free": 1, "reached reads": 1, "hazards": 2, "mutant": 1, "mutated skeleton": 3},
    "enumerated skeleton": {"executed": 1, "judged": 30},
    "avoid accepted bugs": (75,),
    "policy": {(): 5, ("loops",): 2, ("local objects",): 1},
    "one hazard": (30,),

    # The whole program. Small ones are cheap and reduce at once. The rare large ones reach what a cap would hide.
    "size": {2: 8, 3: 12, 4: 16, 5: 16, 6: 16, 7: 12, 8: 12, 10: 16, 12: 12, 16: 12, 20: 8, 28: 6, 80: 1},
    "depth": {2: 2, 1: 1, 3: 2, 4: 1, 6: 1},
    "feature count": {1: 2, 2: 3, 3: 4, 4: 3, 5: 2, 7: 1, 15: 1, 0: 1},
    "feature": {
        "objects": 3, "allocation": 2, "arrays": 3, "copy": 2, "volatile": 2, "monitors": 2, "exceptions": 2,
        "checks": 2, "counted": 4, "helpers": 2, "wide": 2, "references": 2, "classes": 2, "views": 2, "intrinsics": 2,
    },
    "further number types": {1: 3, 2: 1},
    "array types": {1: 3, 2: 1},
    "array of a further type": (50,),
    "array length": {8: 1, 24: 1, 64: 2, 130: 1},
    "references of a type": {2: 2, 1: 1, 3: 1},
    "nullable parameter": (30,),
    "locals": {2: 2, 1: 1, 3: 2, 5: 2},
    "alias classes": {1: 3, 2: 4, 3: 2, 4: 1},
    "open with allocation": (50,),
    "open with a read": (50,),
    "end with a construct": (75,),
    "last construct's size": {0: 2, 1: 1},
    "far read": (98,),
    "far read is late": (50,),
    "result operator": {"add": 1, "xor": 1},
    "local in result": (95,),

    # The bias towards what is already in play, which makes independent constructs meet.
    "reuse location": (50, 20, 66, 85),
    "reuse alias class": (40,),
    "reuse index": (40, 0, 70),
    "reuse value": (10, 0, 30),
    "reuse held value": (25, 0, 50),
    "reuse condition": (15, 0, 40),
    "reuse local": (30, 60),
    "reuse helper": (50,),

    # Control flow.
    "construct instead of statement": (35, 25, 50),
    "empty construct": (10, 0, 30),
    "construct": {
        "branch": (3, 2, 5, 1), "loop": (2, 0, 3, 5), "switch": (0, 0, 2), "labelled_block": (0, 0, 0, 1),
        "loop_exit": (0, 0, 1), "counted_loop": (3, 1, 6), "synchronized": (2, 1, 3),
        "try_catch": (2, 1, 3), "try_finally": (1, 0, 2), "type_test": (4, 2),
    },
    # How much of what is left to build goes inside a construct: for the two outer levels, and for deeper ones.
    "outer share": {"some": 6, "all": 1},
    "inner share": {"some": 1},
    "last arm": (45,),
    "stray into another arm": (35,),
    "switch arms": {3: 3, 2: 1, 4: 2, 5: 1},
    "arm leaves": (0, 20, 45),
    "last arm leaves": (15,),
    "early exit": (0, 0, 10, 25),
    "exit in else": (30,),
    "jump": {"break_": (2, 0, 3), "continue_": (2, 0, 3), "return_": (1, 0, 2), "throw": (1, 0, 2)},
    "thrower": {"throwing_call": 2, "conditional_throw": 2, "checked_value": 3},
    "catch the code": (50,),
    "statements in handler": (50,),
    "return early": (60,),
    "uncaught throw": (30,),

    # Loops. Most programs stay within the fuel of a graph's execution.
    "loop": {"repeat": (2, 1, 0), "while_": (0, 2), "do_while": (0, 2), "exit_in_the_middle": (0, 2)},
    "loop bound": {"parameter": 10, "constant": 1, "data": (0, 4)},
    "loop on any condition": (3,),
    "test is swapped": (50,),
    "trips of a nest": {12: 1, 40: 1, 100: 2, 130: 3, 220: 3, 420: 1},
    "trips of a program": {450: 7, 2000: 1},
    "trips": {"few": 2, "square root": 2, "most": 4},
    "few trips": {2: 2, 1: 2, 3: 2, 4: 2, 0: 1},
    "step": {1: 10, -1: 4, 2: 2, 3: 1, 4: 1, -2: 1, 7: 1},
    "counter range": {"from 0": 9, "from 1": 4, "to 0": 1, "to the greatest": 1, "from the least": 1},
    "counted bound": {"constant": 10, "parameter": 2, "length": (2, 0, 6), "test at the bottom": 2},
    "unrolled by hand": {1: 3, 2: 1, 4: 1, 8: 1},
    "array loop reduces": (20,),

    # Statements.
    "statement": {
        "load": (4, 2, 8), "kill": (6, 2, 4, 10), "barrier": (0, 2, 4, 6), "compute": (0, 0, 2), "update": (2, 0, 4, 8),
        "accumulate": (0, 2, 4), "select": (0, 0, 2), "harmless_call": (0, 0, 1), "point": (2, 0, 4),
        "allocate": (2, 4), "clone": (2, 0), "adjacent_stores": (0, 0, 2, 4), "array_loop": (0, 2, 4),
        "may_throw": (2, 0, 4), "checked_value": (2, 4), "call_helper": (4, 2, 6), "volatile_store": (1, 2),
        "volatile_load": (1, 2), "keep_operation": (2, 4), "load_through_operation": (2, 4), "construct": (2, 4),
    },
    "kill": {
        "store": (6, 3), "listing_call": (0, 0, 3, 6), "fill": (3, 0, 6), "copy": (3, 6), "store_in_helper": 1,
        "writing_operation": (3, 6),
    },
    "barrier": {"opaque_call": (2, 1, 4), "volatile_store": 3, "volatile_load": 3, "lock": 2},
    "update from an alias": (20,),
    "add to local": (70,),
    "scaled sum": (50,),
    "volatile is a field": (50,),
    "branch in lock": (50,),
    "bounds check": (50,),
    "remainder": (50,),
    "unmasked extent": (30,),
    "new array length": {"least": 3, "as the pool": 3, "input": 2},
    "adjacent stores": {2: 2, 4: 1, 3: 1, 8: 1},
    "parts of one value": (35,),
    "descending": (25,),
    "copy within one array": (35,),
    "whole array": (30,),
    "variable extent": (50,),
    "dead value": (25,),

    # Calls.
    "call in a hot loop": (12,),
    "arguments": {0: 2, 1: 1, 2: 1},
    "reference escapes": (30,),
    "call throws": (15, 40),
    "result is used": (30,),
    "frame state": (0, 0, 0, 50),
    "state values": {1: 1, 2: 1},
    "other kills in list": {0: 3, 1: 3, 2: 2, 3: 1, 4: 1},
    "list kills others in play": (60,),
    "any in a list": (5,),
    "throwing call kills": (70,),
    "helper's result is used": (60,),
    "helper size": {1: 1, 2: 1, 3: 1, 4: 1},
    "helper takes type": (70,),
    "method": (70,),
    "overrides": {1: 1, 2: 1},

    # Classes.
    "classes": {1: 1, 2: 3, 3: 2},
    "subclass": (60,),
    "fields of a class": {1: 2, 2: 3, 0: 1, 3: 1},
    "final field": (40,),
    "risky cast in a try": (50,),
    "risky cast": (0,),

    # Locations.
    "location": {"cell": (1, 1, 4), "static": 2, "field": 6, "element": 8, "view": 6, "class_field": 6},
    "reference in memory": (0, 10, 35),
    "alias is near": (60,),
    "alias is a view": (30,),
    "view of an array in use": (100,),
    "aligned view": (50, 100),
    "volatile field": (15,),
    "final read": (0, 0, 0, 0, 30),
    "guard": (0, 0, 0, 50),
    "computed address": (0, 0, 50),
    "index": {"constant_index": 4, "parameter_index": 3, "counter_index": 12, "local_index": 1, "loaded_index": (0, 1)},
    "innermost counter": (60,),
    "invariant offset": (10,),
    "index from a call": (30,),
    "constant index": {0: 3, 1: 2, 2: 1, 3: 1, 4: 1, 7: 1},
    "index offset": {0: 6, 1: 2, -1: 2, 2: 1, 4: 1},
    "unmasked index that fits": (75,),
    "unmasked index that may not fit": (20,),
    "mask": {7: 3, 3: 2, 1: 1, "length": 4},

    # Values and conditions.
    "expression depth": {1: 2, 2: 3, 3: 1},
    "number": {
        "constant": 5, "parameter": 3, "local": 7, "counter": 8, "arithmetic": (0, 6), "loaded": (0, 0, 3),
        "returned": (0, 0, 0, 1), "edge_constant": (0, 1), "length": 1, "operation": (1, 4), "final_field": 4,
        "is_instance": 1, "made_from_array": 12,
    },
    "constant": {1: 2, 2: 1, 3: 1, 5: 1, 7: 1, 8: 1, 9: 1, 0: 1},
    "addition": (40,),
    "effect": {"pure": 3, "reads": 2, "allocates": 1},
    "risky operation": (30,),
    "constant divisor": (50,),
    "reference": {"pool_member": 2, "parameter": 4, "local": 10, "loaded": (0, 2, 5), "final_field": 1},
    "null": (0, 0, 20),
    "condition": {"parameter_test": 6, "value_test": (0, 4), "counter_test": 6, "reference_test": 1},
    "comparison": {"<": 3, "==": 2, "!=": 1, ">": 1, ">=": 1, "<=": 1},
    # Inputs are mostly from 0 to 3, so some of these tests always go one way while a VM takes its profile.
    "tested input": {1: 4, 2: 4, 0: (0, 2), 4: (0, 1), 9: (0, 1), 100: (0, 1)},
    # 975 and 985 split the values that the first two cells hold.
    "tested value": {975: 1, 985: 1, 2: 1, "another": 1},
    "tested trip": {"first": 1, "last": 1, "middle": 1, "every other": 1},
    "references differ": (50,),
    "switch on data": (0, 30),

    # Hazards in a skeleton.
    "skeleton policy": {(): 3, ("barriers",): 1},
    "constructs": {6: 2, 4: 1, 7: 3, 8: 3, 9: 2, 11: 1},
    "hazard within one construct": (0,),
    "skeleton in a loop": (0,),
    "kills": {16: 1, 12: 1, 20: 1},
    "barriers": {0: 7, 1: 1},
    "reads of a kill": {8: 1, 6: 1, 10: 1},
    "reads for a hole": {2: 1},
    "further locations of a barrier": {2: 1, 3: 1},
    "use beside the kill": (35,),
    "read is highest": (65,),
    "use is lowest": (50,),
    "last access": {"none": 6, "beside the read": 3, "earlier": 1},
    "second kill": (4,),
    "use precedes kill in loop": (50,),
    "second use": (3, 10),
    "use": {
        "argument": (18, 9, 36), "state": 2, "stored": (1, 3), "address": (0, 1), "test": 1, "selector": (0, 0, 1),
        "result": (2, 3),
    },
    "indirect use": (3, 10),
    "use as a read's address": (50,),
    "unrelated effects": {0: 16, 1: 3, 2: 1, 4: 1},
    "read through an operation": (30,),
    "unrelated allocation": (25,),
    "conditional barrier": (75,),
    "reached reads with calls": (15,),

    # Mutation.
    "mutation": {
        "insert": 4, "insert_exit": 2, "delete": 4, "rotate": 2, "wrap": 4, "unwrap": 2, "replace_term": 3,
    },
    "run length": {1: 1, 2: 1, 3: 1},
}

# A policy replaces some rows. It says what should be common, and leaves what meets what to chance.
POLICIES: Final[dict[str, dict[str, Row]]] = {
    # A run opens with small cases, which meet common faults soonest.
    "opening": {
        "case": {"hazards": 3, "reached reads": 3, "free": 1},
        "constructs": {2: 1, 3: 1},
        "reads of a kill": {2: 1},
        "further locations of a barrier": {0: 1},
        "reads for a hole": {1: 1},
        "kills": {8: 1},
    },
    # A whole compiler has far more to get wrong than where a read goes, and a case of hazards costs it several others.
    "vm": {
        "case": {"hazards": 1, "free": 39},
        "offspring": {"free": 4, "mutant": 8, "hazards": 1},
        "kills": {8: 1},
        "further locations of a barrier": {0: 1},
        "reads of a kill": {3: 1},
        "reads for a hole": {1: 1},
        "one hazard": (5,),
        "end with a construct": (10,),
        "far read": (30,),
        "policy": {(): 2, ("loops",): 5, ("local objects",): 1, ("loops", "local objects"): 1},
        "feature count": {2: 2, 3: 3, 4: 4, 5: 3, 7: 2, 15: 1},
        "trips of a nest": {40: 1, 100: 1, 130: 3, 220: 3, 420: 2, 1500: 1},
        "trips of a program": {2000: 1},
    },
    # Loop optimizations need counted loops with small bodies and few calls.
    "loops": {
        "construct": {
            "counted_loop": 12, "branch": (1, 3), "loop": (0, 0, 1), "switch": (0, 0, 1), "synchronized": 1,
            "try_catch": 1, "try_finally": (0, 1), "type_test": 2,
        },
        "size": {4: 2, 5: 3, 6: 3, 8: 4, 10: 3, 12: 2, 16: 1},
        "depth": {2: 2, 3: 1},
        "construct instead of statement": (40, 55),
        "trips": {"few": 1, "square root": 2, "most": 5},
        "outer share": {1: 3, "some": 2},
        "inner share": {1: 3, "some": 1},
    },
    # Escape analysis needs objects and arrays that are allocated here, reached through locals and seldom passed on.
    "local objects": {
        "open with allocation": (100,),
        "reference": {"pool_member": 1, "parameter": 1, "local": 30},
        "location": {"static": 1, "field": 8, "element": 8, "view": 2, "class_field": 4},
        "index": {"constant_index": 12, "parameter_index": 1, "counter_index": 1},
        "reference escapes": (12,),
    },
    # Control flow alone, which depends on nothing but the inputs.
    "skeleton": {
        "feature count": {0: 6, 1: 3, 2: 1},
        "feature": {"counted": 2, "exceptions": 2, "monitors": 1, "checks": 1},
        "depth": {9: 1},
        "construct instead of statement": (100,),
        "empty construct": (100,),
        "construct": {
            "branch": (6, 4, 8), "loop": (6, 4, 8), "loop_exit": (4, 2), "switch": (6, 3, 8),
            "labelled_block": (0, 0, 0, 1),
            "counted_loop": 2, "synchronized": (0, 0, 0, 1), "try_catch": (0, 3), "try_finally": (0, 0, 1),
        },
        # Chance alone seldom makes deep nests. So most skeletons go straight down, and spread out there.
        "outer share": {"all": 4, "some": 1},
        "stray into another arm": (100, 60),
        "jump": {"break_": (2, 1), "continue_": (3, 1, 5), "return_": (0, 1), "throw": 1},
        "inner share": {0: 4, "some": 1},
        "arm leaves": (0, 15, 35),
        "last arm leaves": (0,),
        "early exit": (0, 10, 25, 35),
        "loop": {"repeat": 3, "do_while": 2, "exit_in_the_middle": 1},
        "loop bound": {"parameter": 1},
        "loop on any condition": (0,),
        "trips": {"few": 1},
        "few trips": {2: 1, 3: 1},
        "counted bound": {"constant": 1, "parameter": 1},
        "thrower": {"throwing_call": 1},
        "catch the code": (0,),
        "throwing call kills": (0,),
        "condition": {"parameter_test": 1},
        "comparison": {"<": 1},
        "tested input": {1: 1, 2: 1},
        "switch on data": (0,),
        "number": {"constant": 1},
        "reference": {"pool_member": 1},
        "reuse condition": (0,),
    },
    # Accesses that touch their own location and no other, in every form that they can take.
    "hazards": {
        "feature count": {0: 7, 2: 1, 4: 2, 7: 1},
        "feature": {
            "objects": 3, "allocation": 1, "arrays": 3, "copy": 3, "volatile": 1, "monitors": 1, "exceptions": 1,
            "checks": 6, "counted": 1, "helpers": 1, "wide": 4, "references": 2, "classes": 4, "views": 3,
            "intrinsics": 3,
        },
        "risky cast": (30,),
        "array types": {4: 1},
        "view of an array in use": (0,),
        "risky operation": (0,),
        "location": {"cell": 6, "static": 1, "field": 3, "element": 6, "view": 3, "class_field": 12},
        "volatile field": (0,),
        "final read": (0,),
        "guard": (5, 10, 25),
        "computed address": (10, 25, 50),
        "index": {"constant_index": 1, "parameter_index": 6, "loaded_index": 1},
        "reuse index": (30,),
        "unmasked index that may not fit": (0,),
        "kill": {
            "store": 6, "listing_call": (6, 3, 12), "fill": 6, "copy": 6, "store_in_helper": 1, "writing_operation": 12,
        },
        "barrier": {"opaque_call": 3, "volatile_store": 2, "volatile_load": 2, "lock": 3},
        "frame state": (15, 35, 60),
        "list kills others in play": (0,),
        "any in a list": (30,),
        "call throws": (25,),
        "reference escapes": (10,),
        "number": {"constant": 2, "parameter": 1},
        "constant": {1: 1},
        "expression depth": {1: 1},
        "reference": {"pool_member": 1, "parameter": 1},
        "null": (0,),
        "condition": {"parameter_test": 1},
        "reuse value": (0,),
        "reuse held value": (0,),
        "reuse local": (0,),
        "locals": {6: 1},
        "add to local": (100,),
        "branch in lock": (80,),
        "reference in memory": (15,),
        "local in result": (100,),
    },
    # A barrier hides every other kill near it. So these skeletons are a row of separate nests, each with its own.
    "barriers": {
        "feature count": {0: 1, 1: 2, 3: 1},
        "feature": {"volatile": 1, "monitors": 1, "exceptions": 1},
        "constructs": {9: 1, 12: 1},
        "outer share": {2: 1},
        "inner share": {0: 1},
        "stray into another arm": (0,),
        "hazard within one construct": (100,),
        "barriers": {12: 1},
        "kills": {8: 1},
        "read is highest": (35,),
        "last access": {"none": 2, "beside the read": 3, "earlier": 1},
        "reads for a hole": {1: 1},
    },
    "one hazard": {
        "barriers": {0: 1, 1: 1},
        "further locations of a barrier": {0: 1},
        "constructs": {1: 3, 2: 3, 3: 2, 4: 1},
        "kills": {1: 3, 2: 1},
        "reads of a kill": {1: 1},
        "reads for a hole": {1: 1},
        "feature count": {0: 1, 2: 2, 4: 1},
        "use": {"result": 4, "argument": 1, "state": 1, "stored": 2, "address": 1, "test": 1},
    },
    # Kills that reach reads round loops, through merges and out of exits, which is what a phase must get right.
    "reached reads": {
        "constructs": {1: 1, 2: 1},
        "skeleton in a loop": (75,),
        "kills": {8: 1},
        "reads of a kill": {1: 1, 2: 1},
    },
    # To some phases each call kills everything, and so hides the kills before it.
    "no calls": {
        "kill": {"store": 1, "fill": 1, "copy": 1, "writing_operation": 2},
        "use": {"stored": 3, "state": (0, 1), "test": (0, 1), "result": (0, 1)},
        "index": {"constant_index": 1, "parameter_index": 6},
    },
    "mutation": {"feature count": {0: 2, 1: 1}},
}
# fmt: on

# The features without which a policy has no point.
POLICY_FEATURES: Final[dict[str, frozenset[Feature]]] = {
    "loops": frozenset({"counted"}),
    "local objects": frozenset({"allocation"}),
}
