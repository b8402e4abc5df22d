"""Which recorded call wrote a line. See docs/blame.md."""
