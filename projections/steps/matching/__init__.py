"""Decides which call an event tells of. `index.py` is the way in, and chooses among the other modules."""
