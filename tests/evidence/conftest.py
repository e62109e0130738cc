from tests.support.evidence import bench, recorded

__all__ = ["bench", "recorded"]
