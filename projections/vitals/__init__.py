"""Tracks each project's vitals: the status in its Brain files, and a stress level ("cortisol").

See docs/reference/brain.md.
"""
