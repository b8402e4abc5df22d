"""What an auditor is handed, and how they check it. See docs/audit.md."""
