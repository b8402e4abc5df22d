"""Holds the commands on a project's "vitals": its recent setbacks, and the size of its notes for the agent."""
