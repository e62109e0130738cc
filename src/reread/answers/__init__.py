"""Reads the answer that a reply commits to."""
