"""Counts the tokens that sessions used, and prices them."""
