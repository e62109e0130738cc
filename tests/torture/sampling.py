import pytest


def only_in_full(*values):
    """Parameters of a test that the short campaign leaves out."""
    return [pytest.param(value, marks=pytest.mark.full) for value in values]
