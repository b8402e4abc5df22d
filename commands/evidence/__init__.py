"""The commands that make signed evidence for an auditor. See docs/reference/audit.md."""
