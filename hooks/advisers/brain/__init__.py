"""Tells the agent about its project's brain, the `_brain_v1/` folder of working rules. See docs/reference/brain.md."""
