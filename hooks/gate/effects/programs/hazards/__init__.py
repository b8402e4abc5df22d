"""Finds losses that are not a matter of paths, such as a dropped table or a deleted cloud resource.

A family of tools has one module, whose `check` is given each run of a program in its `TABLES`.
"""
