"""Lets an agent search past sessions through Hookledger's MCP tools, which is called recall.

See docs/reference/memory.md.
"""
