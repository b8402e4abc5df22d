"""The `blame` command. Its logic is in `projections/files`."""
