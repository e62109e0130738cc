"""The tables of `reread sql`, as Polars frames."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike

import polars as pl

from reread.errors import BadInput
from reread.evidence.query import run_query
from reread.evidence.records import COLUMNS, Records
from reread.store.archive import Archive


class NoSuchTable(BadInput, KeyError):
    """A KeyError too, so that `in` and `get` work."""

    __str__ = BadInput.__str__


class Frames(Mapping[str, pl.DataFrame]):
    """`calls`, `steps`, `cases`, `cells`, and each arm's rows as `study/arm`.

    A frame is read, and checked, when it is asked for.
    """

    def __init__(
        self,
        archive: Archive | str | PathLike[str],
        studies: str | Sequence[str] = (),
        *,
        show_gated: bool = False,
    ) -> None:
        opened = archive if isinstance(archive, Archive) else Archive(archive)
        names = [studies] if isinstance(studies, str) else studies
        self._records = Records(opened, names, show_gated)

    def __getitem__(self, name: str) -> pl.DataFrame:
        try:
            name = self._records.full_name(name)
        except BadInput as error:
            raise NoSuchTable(str(error)) from None
        records = list(self._records.read(name))
        return pl.DataFrame(records, schema=COLUMNS.get(name), infer_schema_length=None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._records.names)

    def __len__(self) -> int:
        return len(self._records.names)

    def sql(self, query: str) -> pl.DataFrame:
        result = run_query(self._records, query)
        return pl.DataFrame(result.rows, result.columns, orient="row", infer_schema_length=None)
