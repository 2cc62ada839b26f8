"""The reader of ops that are written in Python.

It walks a function's syntax tree, and writes the text of a def. Each Python expression evaluates to
one of the classes in values.py, most often a `Scalar` that holds the text of a formula. Each
statement adds lines to the `Reader`. A good order in which to read the modules is:

    definition               `opsmith.op` itself
    translation              one function, from its parameters to its results
    reader, values           the state of reading, and what an expression evaluates to
    statements, expressions  a case for each kind of node
    control, variables       loops and branches, and the variables that they assign
    elements                 loads and stores

docs/internals/source-level.md has an overview.
"""
