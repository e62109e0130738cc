"""Statistics on counts and arrays. Nothing here depends on ids, row order or a seed."""
