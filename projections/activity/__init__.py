"""Tracks what each agent is doing, such as thinking or waiting for permission. See docs/reference/activity.md."""
