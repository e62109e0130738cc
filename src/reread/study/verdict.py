"""What a check found. Verify, replay and tables are separate claims, and stay apart here."""

from typing import Literal

from msgspec import Struct

from reread.tables.result import Table

ClaimName = Literal["verify", "replay", "tables"]
Status = Literal["held", "failed", "unchecked"]


class Claim(Struct, frozen=True):
    name: ClaimName
    status: Status
    summary: str


class Finding(Struct, frozen=True):
    path: str
    """A file within the archive, or a case and step."""
    problem: str
    studies: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()


class Verdict(Struct, kw_only=True):
    study: str | None = None
    """None for the archive as a whole."""
    claims: list[Claim] = []
    findings: list[Finding] = []
    notices: list[str] = []
    """Worth knowing, and no fault."""
    unchecked: list[str] = []
    disputed_readings: list[str] = []
    """Where today's parser reads a reply otherwise than the lock does."""
    disputed_cells: list[str] = []
    next_steps: list[str] = []
    tables: list[Table] = []

    @property
    def holds(self) -> bool:
        return not self.findings
