"""Invented datasets in the layouts of MIMIC-CXR, MIMIC-CXR-JPG and CheXpert.

Ids are computed, so that no source file holds anything that looks like one.
"""

import csv
import gzip
import hashlib
import io
import random
import zipfile
from dataclasses import dataclass

from PIL import Image

LABELS = (
    *("Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Enlarged Cardiomediastinum"),
    *("Fracture", "Lung Lesion", "Lung Opacity", "No Finding", "Pleural Effusion"),
    *("Pleural Other", "Pneumonia", "Pneumothorax", "Support Devices"),
)
POSITIVES = ("Pneumothorax", "Edema", "Cardiomegaly")
NEGATIVES = ("Atelectasis", "Fracture", "Pleural Effusion", "Pneumonia")
WORDS = (
    *("apical", "basal", "hazy", "patchy", "linear", "streaky", "stable", "faint", "dense"),
    *("shadow", "margin", "contour", "marking", "hilum", "lobe", "angle", "fissure", "line"),
)


def subject_id(n):
    return str(19 * 10**6 + 900_001 + n * 7 % 99_000)


def study_id(n):
    return str(59 * 10**6 + 100_003 + n * 3)


def dicom_id(n):
    text = hashlib.sha256(f"film {n}".encode()).hexdigest()
    return "-".join(text[start : start + 8] for start in range(0, 40, 8))


def chexpert_path(n):
    return f"train/patient{70_001 + n // 2:05}/study{1 + n % 2}/view1_frontal.jpg"


def report_text(n, marker=""):
    words = random.Random(n).choices(WORDS, k=40)
    return (
        "                FINAL REPORT\n INDICATION:  Invented for a test.\n \n"
        f" FINDINGS: \n \n {' '.join(words[:12])}\n {' '.join(words[12:28])}. {marker}\n \n"
        f" IMPRESSION: \n \n {' '.join(words[28:])}.\n"
    )


def film_bytes(n, size=48, format="JPEG"):
    data = io.BytesIO()
    Image.frombytes("L", (size, size), random.Random(n).randbytes(size * size)).save(data, format)
    return data.getvalue()


@dataclass
class Study:
    subject: str
    id: str
    films: list[str]
    labels: dict[str, str]
    report: str

    @property
    def path(self):
        return f"files/p{self.subject[:2]}/p{self.subject}/s{self.id}"


def usual_labels(n):
    """One positive finding and four negative ones: usable by every kind of cohort."""
    return {POSITIVES[n % len(POSITIVES)]: "1.0"} | dict.fromkeys(NEGATIVES, "0.0")


def invent_studies(count, marker=""):
    """Two studies to a patient. Every fourth study has a lateral view too."""
    return [
        Study(
            subject_id(n // 2),
            study_id(n),
            [dicom_id(2 * n + view) for view in range(1 + (n % 4 == 0))],
            usual_labels(n),
            report_text(n, marker),
        )
        for n in range(count)
    ]


def write_table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    data = text.getvalue().encode()
    path.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)
    return path


def write_mimic(folder, studies, suffix=".csv.gz", reports="tree", images=True):
    """Both releases in one tree. `reports` is "tree", "zip" or None."""
    write_table(
        folder / f"mimic-cxr-2.0.0-chexpert{suffix}",
        ["subject_id", "study_id", *LABELS],
        ([s.subject, s.id, *(s.labels.get(name, "") for name in LABELS)] for s in studies),
    )
    films = [(s, n, film) for s in studies for n, film in enumerate(s.films)]
    write_table(
        folder / f"mimic-cxr-2.0.0-metadata{suffix}",
        ["dicom_id", "subject_id", "study_id", "ViewPosition", "Rows", "Columns"],
        ([film, s.subject, s.id, ("PA", "LATERAL")[n], 48, 48] for s, n, film in films),
    )
    write_table(
        folder / f"mimic-cxr-2.0.0-split{suffix}",
        ["dicom_id", "study_id", "subject_id", "split"],
        ([film, s.id, s.subject, ("train", "test")[int(s.subject) % 2]] for s, _, film in films),
    )
    files = {f"{s.path}.txt": s.report.encode() for s in studies} if reports else {}
    if reports == "zip":
        with zipfile.ZipFile(folder / "mimic-cxr-reports.zip", "w", zipfile.ZIP_DEFLATED) as packed:
            for name, data in files.items():
                packed.writestr(name, data)
        files = {}
    if images:
        files |= {f"{s.path}/{film}.jpg": film_bytes(film) for s, _, film in films}
    _write_files(folder, files)
    return folder


def write_chexpert(folder, labels, images=True):
    """One film for each mapping of label to cell in `labels`."""
    write_table(
        folder / "train.csv",
        ["Path", "Sex", "Age", "Frontal/Lateral", "AP/PA", *LABELS],
        (
            [
                *(f"CheXpert-v1.0-small/{chexpert_path(n)}", "Female", 60, "Frontal"),
                ("AP", "PA")[n % 2],
                *(own.get(name, "") for name in LABELS),
            ]
            for n, own in enumerate(labels)
        ),
    )
    if images:
        _write_files(folder, {chexpert_path(n): film_bytes(n) for n in range(len(labels))})
    return folder


def _write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
