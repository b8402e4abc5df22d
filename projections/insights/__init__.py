"""Finds what keeps happening across sessions, such as recurring errors and corrections.

See docs/reference/sessions.md.
"""
