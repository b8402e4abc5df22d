"""Tells what a path is: where it lies, whether it holds secrets, and whether losing it would matter."""
