"""CARA: whether agents that give the same answer give it for the same reasons."""
