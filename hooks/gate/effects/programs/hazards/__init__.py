"""Losses that are not a matter of paths. A module is one family, whose `check` gets each `Run` that concerns it."""
