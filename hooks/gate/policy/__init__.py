"""The rules that a call's effects are judged by: built in, from the user's settings, and from the project."""
