"""What a page says, before it is laid out."""

from msgspec import Struct

from reread.claims.check import Claim as StatedClaim
from reread.report.packing import Blocks
from reread.report.plots import Plot
from reread.study.verdict import Verdict
from reread.tables.result import Table


class Section(Struct, kw_only=True):
    """A study, or a paper's claims."""

    name: str
    title: str
    about: str = ""
    facts: dict[str, str] = {}
    verdict: Verdict | None = None
    stated: dict[str, StatedClaim] = {}
    listings: dict[str, dict[str, list[str]]] = {}
    """Under each title: reasons, and the claims or files that each applies to."""
    remarks: list[str] = []
    plots: list[Plot] = []
    tables: list[Table] = []
    further_tables: list[Table] = []
    """Folded away until they are wanted."""


class Content(Struct, kw_only=True):
    title: str
    verdict: Verdict | None = None
    """Of the archive as a whole. None for a claims check, which reads none."""
    sections: list[Section]
    blocks: Blocks
    holds_gated: bool

    @property
    def verdicts(self) -> list[Verdict]:
        return list(filter(None, [self.verdict, *(section.verdict for section in self.sections)]))

    @property
    def holds(self) -> bool:
        stated = (claim for section in self.sections for claim in section.stated.values())
        sound = all(verdict.holds for verdict in self.verdicts)
        return sound and all(claim.status != "differs" for claim in stated)
