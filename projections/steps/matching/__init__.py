"""Decides which tool call an event belongs to. `index.py` is the entry point, and chooses among the other modules."""
