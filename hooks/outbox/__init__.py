"""Tells the sinks in the user's settings, such as a webhook, about questions, denials and other news in the log."""
