"""The permission gate judges each tool call before it runs. It stops accidents, and is no sandbox.

See docs/reference/rules.md.
"""
