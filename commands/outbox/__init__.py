"""Holds the commands that list and test notifications to "sinks": destinations such as a webhook."""
