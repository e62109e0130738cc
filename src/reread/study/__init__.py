"""The study file, its runner, its lock, and the checks that follow from them."""
