"""The one way to ask a model: from the archive, or live and recorded."""
