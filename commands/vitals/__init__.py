"""Holds the commands that show and refresh a project's vitals."""
