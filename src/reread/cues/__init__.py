"""Twins of a case that keep its correct answer."""
