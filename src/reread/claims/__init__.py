"""Checks the numbers that a paper states against its per-case rows."""
