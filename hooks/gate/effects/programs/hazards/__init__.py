"""Finds hazards: commands that do harm other than to local files, such as dropping a table or deleting a bucket.

A family of tools has one module, whose `check` is given each run of a program in its `TABLES`.
"""
