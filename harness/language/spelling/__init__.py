"""A program together with its digest, spelt out in ordinary statements that need no runtime."""

from harness.language import tree
from harness.language.spelling.plain import Rewriter
from harness.language.spelling.runtime import RUN, Runtime
from harness.language.tree import Local, Program


def spelt_out(program: Program) -> Program:
    """A program that sets up memory, runs this one as the helper `run`, and returns its digest.

    It takes the same parameters, all as ints. It has no `Read`, `Write`, `Call`, `Invoke` or `Shared`: locations and
    pools are statics, and each kind of call is a helper whose name starts with `call`. It assigns each local, static
    and reference field before it reads it, and each function ends in `return`. No local, static or helper has the name
    of another, or is called `digest`. It throws and catches only if the program has `exceptions` or `checks`.
    """
    runtime = Runtime(program)
    rewriter = Rewriter(runtime)
    helpers = [
        runtime.function(
            runtime.name("helper", helper.name),
            [Local(runtime.name("local", each.name), each.type) for each in helper.parameters],
            rewriter.body(helper.body, helper.type),
            helper.type,
        )
        for helper in program.helpers
    ]
    parameters = [runtime.argument(parameter) for parameter in tree.signature(program)]
    run = runtime.function(RUN, parameters, rewriter.body(program.body, "int"))
    body = runtime.main()
    return Program(body, (*runtime.helpers.values(), *helpers, run))
