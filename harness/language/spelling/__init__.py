"""A program together with its digest, spelt out in ordinary statements that need no runtime."""

from harness.language import mentions
from harness.language.spelling.plain import Rewriter
from harness.language.spelling.runtime import RUN, Runtime
from harness.language.tree import Local, Program


def spelt_out(program: Program) -> Program:
    """`schedfuzz.spelt_out` says what the result may hold."""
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
    parameters = [runtime.argument(parameter) for parameter in mentions.signature(program)]
    run = runtime.function(RUN, parameters, rewriter.body(program.body, "int"))
    body = runtime.main()
    return Program(body, (*runtime.helpers.values(), *helpers, run))
