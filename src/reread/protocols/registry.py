"""Every protocol that a study file may name."""

from reread.protocols.alone import Alone
from reread.protocols.committee import Committee
from reread.protocols.cue_twins import CueTwins
from reread.protocols.debate import Debate
from reread.protocols.dominance import Dominance
from reread.protocols.hierarchy import Hierarchy
from reread.protocols.oversight import Oversight
from reread.protocols.rubric import Rubric
from reread.protocols.statement import Statement

AnyArm = (
    Alone | CueTwins | Statement | Committee | Oversight | Hierarchy | Dominance | Rubric | Debate
)
