"""The commands that erase recorded text, and those that back up and restore the log."""
