"""MIMIC-CXR's reports, as questions about their one finding, and MIMIC-CXR-JPG's films."""

import re
import zipfile
from collections.abc import Callable, Iterable, Mapping

from reread.cohorts.case import Case
from reread.cohorts.films import OTHER_VIEW, asked_of_rows, lower_case_names
from reread.cohorts.labels import FINDINGS, NO_FINDING, read_labels, shown_names
from reread.cohorts.source import Candidate, Pool, Source, Unusable
from reread.cohorts.spec import MimicImages, MimicReports
from reread.errors import BadInput
from reread.tabular import Sheet, plain_name
from reread.unpack import UNPACK_ERRORS

LABELS_FILE = "mimic-cxr-2.0.0-chexpert.csv"
FILM_LISTS = ("mimic-cxr-2.0.0-metadata.csv", "mimic-cxr-2.0.0-split.csv", "cxr-record-list.csv")
SPLIT_FILE = "mimic-cxr-2.0.0-split.csv"
REPORTS_ZIP = "mimic-cxr-reports.zip"
REPORT_FOLDERS = ("", "mimic-cxr-reports/")
ID_COLUMNS = ("subject_id", "study_id", "dicom_id")
DISTRACTORS = 3
MAX_REPORT_BYTES = 1 << 20
_HEADING = re.compile(r"^[ \t]*([A-Z][A-Z ()/,-]*|(?i:findings?|impressions?)):", re.MULTILINE)


def read_mimic_images(spec: MimicImages, source: Source) -> Pool:
    sheet = source.main_table((LABELS_FILE,), (*ID_COLUMNS, *FINDINGS))
    asked = asked_of_rows(spec, sheet, source)
    studies = _studies(sheet, {row: question[:2] for row, question in asked.items()}, spec, source)
    films = _films_by_study(spec, source, {study.id for study in studies})
    names = lower_case_names(spec, FINDINGS)

    def build(study: Candidate) -> list[Case]:
        if study.id not in films:
            raise Unusable(OTHER_VIEW if spec.views else "no film is listed")
        paths = {film: f"{_study_path(study)}/{film}.jpg" for film in films[study.id]}
        # A study is taken whole or not at all, so nothing is pinned before all is found.
        if not all(map(source.existing, paths.values())):
            raise Unusable("image file is absent")
        return [
            asked[study.row].case(film, study.patient, source.image([path]), names)
            for film, path in paths.items()
        ]

    return Pool(sheet, studies, build)


def read_mimic_reports(spec: MimicReports, source: Source) -> Pool:
    sheet = source.main_table((LABELS_FILE,), (*ID_COLUMNS, *FINDINGS))
    labels = read_labels(sheet, (*FINDINGS, NO_FINDING), spec.labels, source)
    rows = list(zip(*labels.values(), strict=True))
    positives = {}
    for row, states in enumerate(rows):
        if states[-1] or states.count(True) != 1:
            source.exclusions["not exactly one positive finding"] += 1
        elif states[:-1].count(False) < DISTRACTORS:
            source.exclusions[f"fewer than {DISTRACTORS} negative findings"] += 1
        else:
            positives[row] = states.index(True)
    names = shown_names(spec.finding_names, FINDINGS)
    read_report = _report_reader(source)

    def build(study: Candidate) -> list[Case]:
        try:
            text = read_report(f"{_study_path(study)}.txt").decode("utf-8-sig")
        except (UnicodeDecodeError, *UNPACK_ERRORS):
            raise sheet.mistake(study.row, "its report cannot be read as UTF-8 text") from None
        negatives = [n for n, state in enumerate(rows[study.row]) if state is False]
        shown = sorted([positives[study.row], *negatives[:DISTRACTORS]])
        return [
            Case(
                id=study.id,
                patient=study.patient,
                report=_shown_part(text.replace("\r\n", "\n").strip(), spec),
                options=tuple(names.get(FINDINGS[n], FINDINGS[n]) for n in shown),
                answer=shown.index(positives[study.row]),
            )
        ]

    return Pool(sheet, _studies(sheet, positives, spec, source), build)


def _studies(
    sheet: Sheet, labels: Mapping[int, object], spec: MimicImages | MimicReports, source: Source
) -> list[Candidate]:
    subjects, studies = _numbers(sheet, "subject_id"), _numbers(sheet, "study_id")
    rows: Iterable[int] = labels
    if spec.split:
        splits = source.table((SPLIT_FILE,), ID_COLUMNS)
        split_of = dict(zip(_numbers(splits, "study_id"), splits.texts("split"), strict=True))
        rows = [row for row in labels if split_of.get(studies[row]) == spec.split]
        source.exclusions["in another split"] += len(labels) - len(rows)
    # The quotes belong to the key by which "Agents Catching Agents" ranked its studies.
    return [
        Candidate(
            row, studies[row], labels[row], subjects[row], f"'{subjects[row]}/{studies[row]}'"
        )
        for row in rows
    ]


def _numbers(sheet: Sheet, name: str) -> list[str]:
    cells = [cell.removesuffix(".0") for cell in sheet.texts(name)]
    if not all(map(str.isdigit, cells)):
        row = [cell.isdigit() for cell in cells].index(False)
        raise sheet.mistake(row, f"{name} is not a whole number")
    return cells


def _study_path(study: Candidate) -> str:
    return f"files/p{study.patient!s:.2}/p{study.patient}/s{study.id}"


def _films_by_study(spec: MimicImages, source: Source, wanted: set[str]) -> dict[str, list[str]]:
    sheet = source.table(FILM_LISTS[:1] if spec.views else FILM_LISTS, ID_COLUMNS)
    studies, ids = _numbers(sheet, "study_id"), sheet.texts("dicom_id")
    views = {view.casefold() for view in spec.views}
    positions = sheet.texts("ViewPosition") if views else []
    films: dict[str, list[str]] = {}
    for row, study in enumerate(studies):
        if study in wanted and (not views or positions[row].casefold() in views):
            films.setdefault(study, []).append(ids[row])
    return films


def _report_reader(source: Source) -> Callable[[str], bytes]:
    """Reads from the zip of all reports where the folder has it, else from the tree."""

    def from_tree(relative: str) -> bytes:
        for folder in REPORT_FOLDERS:
            if path := source.existing(folder + relative):
                _check_size(path.stat().st_size)
                source.pin(folder + relative, path)
                return path.read_bytes()
        raise Unusable("report is absent")

    path = source.existing(REPORTS_ZIP)
    if path is None:
        return from_tree
    try:
        archive = source.resources.enter_context(zipfile.ZipFile(path))
    except UNPACK_ERRORS:
        raise BadInput(f"{path}: cannot be unpacked; it is damaged or cut short") from None
    source.pin(REPORTS_ZIP, path)

    def from_zip(relative: str) -> bytes:
        try:
            member = archive.getinfo(relative)
        except KeyError:
            raise Unusable("report is absent") from None
        _check_size(member.file_size)
        return archive.read(member)

    return from_zip


def _check_size(size: int) -> None:
    if size > MAX_REPORT_BYTES:
        raise Unusable(f"report is larger than {MAX_REPORT_BYTES >> 20} MiB")


def _shown_part(report: str, spec: MimicReports) -> str:
    if not _HEADING.sub("", report).strip():
        raise Unusable("report is empty")
    if not spec.sections:
        return report
    headings = list(_HEADING.finditer(report))
    ends = [*(heading.start() for heading in headings), len(report)][1:]
    wanted = [plain_name(section).removesuffix("s") for section in spec.sections]
    parts = [
        report[heading.start() : end].strip()
        for heading, end in zip(headings, ends, strict=True)
        if any(name in plain_name(heading[1]) for name in wanted)
        and report[heading.end() : end].strip()
    ]
    if parts:
        return "\n\n".join(parts)
    if spec.without_sections == "exclude":
        raise Unusable("report has none of the sections asked for")
    if spec.without_sections == "last_paragraph":
        return re.split(r"\n\s*\n", report)[-1].strip()
    return report
