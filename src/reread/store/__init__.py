"""Requests, replies, images and files by digest. Knows nothing of experiments."""
