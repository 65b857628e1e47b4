"""Who is asking, and what a role allows."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    INGEST = "ingest"  # what a running agent needs: it sends runs and uses its memory, and reads nothing else
    VIEWER = "viewer"
    EDITOR = "editor"
    ADMIN = "admin"


# A viewer cannot send runs, and an agent's key cannot read them: neither of those two roles holds the other.
_HOLDS = {
    Role.INGEST: {Role.INGEST},
    Role.VIEWER: {Role.VIEWER},
    Role.EDITOR: {Role.INGEST, Role.VIEWER, Role.EDITOR},
    Role.ADMIN: set(Role),
}


@dataclass(frozen=True, kw_only=True)
class Caller:
    name: str  # for the record of who did what
    role: Role
    agents: frozenset[str] | None = None  # None: every agent
    user_id: int | None = None  # of a person who signed in with a password
    key_id: int | None = None

    def holds(self, role: Role) -> bool:
        return role in _HOLDS[self.role]

    def reaches(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents


# Whoever has the data folder, or reaches a loopback server that has no accounts.
LOCAL = Caller(name="local", role=Role.ADMIN)
