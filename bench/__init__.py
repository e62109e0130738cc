"""Measures reread beside its peers: `python -m bench [NAME...]`."""
