"""Runs the worker, a long-lived process that handles hooks so that each one need not start Python."""
