"""One module for each command, named after it.

Its docstring is the help: a summary line, then details and examples. It has
`add_arguments(parser)`, and `run(arguments)`, which returns a Report or None.
"""
