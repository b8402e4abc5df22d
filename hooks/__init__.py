"""Holds the code that runs because an agent's host fired a hook: judging the call, recording it, and replying."""
