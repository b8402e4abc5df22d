"""Chooses which events to erase on the user's request, and keeps an import or a restore from bringing them back."""
