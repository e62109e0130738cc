"""Films with a yes-or-no finding: NIH ChestX-ray14, CheXpert and a user's own."""

import re
from collections.abc import Sequence

from reread.cohorts.case import Case
from reread.cohorts.labels import (
    FINDINGS,
    MOST_ACUTE_FIRST,
    NO_FINDING,
    Asked,
    choose_findings,
    known_findings,
    read_labels,
    shown_names,
)
from reread.cohorts.source import Candidate, Columns, Pool, Source
from reread.cohorts.spec import CheXpert, FilmSet, LabelledFilms, Nih, OwnImages
from reread.paths import is_dir
from reread.tabular import FLAG_WORDS, Sheet

NIH_FINDINGS = (
    *("Cardiomegaly", "Effusion", "Atelectasis", "Consolidation", "Edema", "Emphysema"),
    *("Fibrosis", "Hernia", "Infiltration", "Mass", "Nodule", "Pleural_Thickening", "Pneumonia"),
    "Pneumothorax",
)
# As NIH's twelve archives unpack, and as Kaggle's copy has them.
NIH_FOLDERS = ("images/", "", *(f"images_{part:03}/images/" for part in range(1, 13)))
NO_POSITIVE = "shows none of the findings asked about"
OTHER_VIEW = "not one of the views asked for"
USUAL_NAMES = {
    "image": ("image", "image_path", "image_file", "image_ref", "path", "file", "filename", "film"),
    "finding": ("finding", "pathology", "condition"),
    "absent_finding": ("absent_finding",),
    "answer": ("answer", "present", "label", "truth", "ground_truth", "target"),
}
_CHEXPERT_PATH = re.compile(r"(?:.*/)?([^/]+/(patient\d+)/study\d+/[^/]+)")


def read_nih(spec: Nih, source: Source) -> Pool:
    usual = ("Data_Entry_2017_v2020.csv", "Data_Entry_2017.csv")
    sheet = source.main_table(usual, ("Image Index", "Finding Labels"))
    files, cells = sheet.texts("Image Index"), sheet.texts("Finding Labels")
    order = known_findings(spec.findings, NIH_FINDINGS, "findings")
    chosen = {cell: _choose_nih(cell, order, spec.negatives) for cell in set(cells)}
    asked = {row: question for row, cell in enumerate(cells) if (question := chosen[cell])}
    candidates = [
        Candidate(row, files[row], question[:2], files[row].partition("_")[0])
        for row, question in asked.items()
    ]
    source.exclusions[NO_POSITIVE] += len(files) - len(candidates)
    names = lower_case_names(spec, NIH_FINDINGS)
    folders = [name for name in NIH_FOLDERS if is_dir(source.folder / name)]

    def build(candidate: Candidate) -> list[Case]:
        image = source.image(folder + candidate.id for folder in folders)
        return [asked[candidate.row].case(candidate.id, candidate.patient, image, names)]

    return Pool(sheet, candidates, build)


def read_chexpert(spec: CheXpert, source: Source) -> Pool:
    sheet = source.main_table(("train.csv",), ("Path", *FINDINGS))
    asked = asked_of_rows(spec, sheet, source)
    paths = [path.replace("\\", "/") for path in sheet.texts("Path")]
    views = {view.casefold() for view in spec.views}
    seen = (
        list(zip(sheet.texts("Frontal/Lateral"), sheet.texts("AP/PA"), strict=True))
        if views
        else []
    )
    candidates = []
    for row, question in asked.items():
        path = paths[row]
        if views and views.isdisjoint(map(str.casefold, seen[row])):
            source.exclusions[OTHER_VIEW] += 1
        elif found := _CHEXPERT_PATH.fullmatch(path):
            candidates.append(Candidate(row, found[1], question[:2], found[2], rank_key=path))
        else:
            raise sheet.mistake(row, "Path is not a split, a patient, a study and a view")
    names = lower_case_names(spec, FINDINGS)

    def build(candidate: Candidate) -> list[Case]:
        # Path starts with the release's own folder, which the table itself lies in.
        image = source.image([candidate.id, paths[candidate.row]])
        return [asked[candidate.row].case(candidate.id, candidate.patient, image, names)]

    return Pool(sheet, candidates, build)


def read_own_images(spec: OwnImages, source: Source) -> Pool:
    columns = Columns(source, USUAL_NAMES, spec.columns)
    sheet = columns.sheet
    paths = [path.replace("\\", "/") for path in sheet.texts(columns.require("image"))]
    findings = _column_or_constant(columns, "finding", spec.finding)
    answers = _column_or_constant(columns, "answer", spec.answer)
    lacking, patients = columns.texts("absent_finding"), columns.texts("patient")
    ids = columns.texts("id") if columns.find("id") else paths
    if ids is paths and len(set(paths)) < len(paths):
        ids = [f"{path}#{finding}" for path, finding in zip(paths, findings, strict=True)]
    asked: dict[int, Asked] = {}
    candidates = []
    for row, answer in enumerate(answers):
        if not (answer and findings[row] and paths[row]):
            source.exclusions["the image, finding or answer is blank"] += 1
            continue
        if answer.lower() not in FLAG_WORDS:
            raise sheet.mistake(row, "the answer is not yes or no, 1 or 0, true or false")
        question = asked[row] = Asked(findings[row], FLAG_WORDS[answer.lower()], lacking[row])
        candidates.append(Candidate(row, ids[row], question[:2], patients[row] or None))

    def build(candidate: Candidate) -> list[Case]:
        path = paths[candidate.row]
        image = source.image([path, f"images/{path}"])
        return [asked[candidate.row].case(candidate.id, candidate.patient, image, {})]

    return Pool(sheet, candidates, build)


def asked_of_rows(spec: LabelledFilms, sheet: Sheet, source: Source) -> dict[int, Asked]:
    order = known_findings(spec.findings, FINDINGS, "findings") or MOST_ACUTE_FIRST
    labels = read_labels(sheet, FINDINGS, spec.labels, source)
    asked = choose_findings(labels, order, spec.negatives)
    source.exclusions[NO_POSITIVE] += len(sheet.rows) - len(asked)
    return asked


def lower_case_names(spec: FilmSet, known: Sequence[str]) -> dict[str, str]:
    return {name: name.lower() for name in known} | shown_names(spec.finding_names, known)


def _choose_nih(cell: str, order: Sequence[str], negatives: bool) -> Asked | None:
    listed = [name.strip() for name in cell.split("|") if name.strip() not in ("", NO_FINDING)]
    present = [name for name in order if name in listed] if order else listed
    lacking = [name for name in dict.fromkeys((*order, *NIH_FINDINGS)) if name not in listed]
    if present:
        return Asked(present[0], True, *lacking[:1])
    return Asked(lacking[0], False, *lacking[1:2]) if negatives and cell else None


def _column_or_constant(columns: Columns, role: str, constant: str | None) -> list[str]:
    if constant:
        return [constant] * len(columns.sheet.rows)
    return columns.sheet.texts(columns.require(role))
