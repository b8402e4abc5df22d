"""Judges a call's effects by the built-in rules, the user's and the project's, and tries policies on past calls."""
