"""MedThink-Bench, whose options stand at the end of the question's own text."""

import re
from string import ascii_uppercase

from reread.cohorts.case import Case
from reread.cohorts.questions import cell_list, question_pool
from reread.cohorts.source import Pool, Source
from reread.cohorts.spec import MedThink

# One option a line, `(A) text` run together, and `A. text` run together.
_MARKERS = (r"(?m)^[ \t]*\(?{}[.):]\s*", r"\({}\)\s*", r"(?<!\S){}[.):]\s+")
_OPTIONS_HEADING = re.compile(r"(?:answer choices|options|choices)\s*:\s*$", re.IGNORECASE)
_ANSWER = re.compile(r"\(?([A-Z])(?:[.):]\s*(.*))?", re.DOTALL)


def read_medthink(spec: MedThink, source: Source) -> Pool:
    sheet = source.main_table(("QA_data.json", "data/QA_data.json"), ("question", "answer"))
    columns = sheet.texts("Index"), sheet.texts("question"), sheet.texts("answer")
    cases = []
    for row, (index, text, key, points) in enumerate(
        zip(*columns, sheet.values("Scoring_Points"), strict=True)
    ):
        question, options = split_options(text)
        found = _ANSWER.fullmatch(key)
        answer = ascii_uppercase.index(found[1]) if found else None
        if answer is not None and answer >= len(options):
            answer, options = None, ()
        elif found and answer is not None and _words(found[2] or "") not in _words(options[answer]):
            source.warn("the answer's text is not that of the option with its letter", row)
        cases.append(
            Case(
                id=f"medthink-{index}",
                question=question,
                options=options,
                answer=answer,
                scoring_points=cell_list(points),
            )
        )
    return question_pool(spec, source, sheet, cases)


def split_options(text: str) -> tuple[str, tuple[str, ...]]:
    """The stem, and the longest run of options lettered from A."""
    runs = [
        _run(text, marker, start)
        for marker in _MARKERS
        # The last start wins a tie: "hepatitis A. " may stand in the stem.
        for start in reversed(list(re.finditer(marker.format("A"), text))[-4:])
    ]
    run = max(runs, key=len, default=[])
    if len(run) < 2:
        return text, ()
    ends = [found.start() for found in run[1:]] + [len(text)]
    options = tuple(text[found.end() : end].strip() for found, end in zip(run, ends, strict=True))
    return _OPTIONS_HEADING.sub("", text[: run[0].start()]).strip(), options


def _run(text: str, marker: str, start: re.Match[str]) -> list[re.Match[str]]:
    run = [start]
    for letter in ascii_uppercase[1:]:
        found = re.compile(marker.format(letter)).search(text, run[-1].end())
        if not found:
            break
        run.append(found)
    return run


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
