"""The case language: tree, parser, printer, evaluator and lowering."""
