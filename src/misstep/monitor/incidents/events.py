"""What happens to incidents. The agent's lock is held while others react."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class IncidentOpened:
    incident_id: int
    behavior_id: int
    agent_id: int
    recent: bool  # a live run that began lately has just landed. False when an import, a merge or rediscovery opened it
