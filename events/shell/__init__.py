"""Parses shell command lines for the permission gate and the views. It never runs anything or looks at the machine.

`languages.read_in` turns text into the statements of `syntax`. `invocations` lists the programs that a text runs.
"""
