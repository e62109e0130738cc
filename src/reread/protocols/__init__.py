"""Experiments: functions from a case, an arm's settings and a way to ask, to a row."""
