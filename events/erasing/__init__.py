"""Choosing what an erasure takes, and keeping it from coming back."""
