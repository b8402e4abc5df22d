"""What keeps happening across sessions. See docs/sessions.md."""
