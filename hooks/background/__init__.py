"""Holds the work that no hook waits for, such as folding views, sending notifications and pushing to a team."""
