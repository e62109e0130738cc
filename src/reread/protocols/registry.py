"""Every protocol that a study file may name."""

from reread.protocols.alone import Alone

AnyArm = Alone
