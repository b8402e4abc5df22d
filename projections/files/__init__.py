"""Works out what changed in a project's files, and which recorded call wrote each line. See docs/reference/files.md."""
