import csv

import pytest


@pytest.fixture(scope="session")
def reference(shared_data):
    with (shared_data / "paper_rows/claims.csv").open(encoding="utf-8", newline="") as file:
        return {line["claim_id"]: line for line in csv.DictReader(file)}
