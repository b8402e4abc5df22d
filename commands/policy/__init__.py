"""Holds the `policy` commands, which test and tune the rules that allow or deny tool calls."""
