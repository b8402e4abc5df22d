"""Holds the `blame` command, which shows which session wrote each line of a file."""
