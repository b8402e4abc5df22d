"""Defines what a view is, and folds, refolds and opens any view."""
