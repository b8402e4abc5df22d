"""Holds the commands that list and test deliveries to sinks."""
