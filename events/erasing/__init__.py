"""Chooses which events an erasure takes, and keeps an import or a restore from bringing them back."""
