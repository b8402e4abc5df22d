"""Removes secrets from a payload and caps its size, before anything is stored. `cleaning.py` is the way in."""
