"""Parses shell command lines for the permission gate and the views. It never runs anything or looks at the machine.

`scanner.read_script` turns text into the statements of `syntax`. `invocations` lists the programs that a text runs.
"""
