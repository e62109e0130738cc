import json

from reread.cohorts.load import load_cohort
from reread.cohorts.spec import CohortSpec
from reread.schema import convert


def load(dataset, location, gated=False, **settings):
    spec = convert({"dataset": dataset, "path": "data", **settings}, CohortSpec)
    return load_cohort(spec, location, gated=gated)


def ids(cohort):
    return [case.id for case in cohort.cases]


def write_lines(path, records):
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8")
    return path
