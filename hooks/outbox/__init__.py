"""Sends notifications of questions, denials and the like to "sinks": destinations such as a webhook."""
