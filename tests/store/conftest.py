import pytest

from reread.store.archive import create_archive


@pytest.fixture
def archive(tmp_path):
    return create_archive(tmp_path / "archive", public=True)


@pytest.fixture
def other(tmp_path):
    return create_archive(tmp_path / "other", public=True)
