"""Every operation. To add a group of them, write its module and list it here."""

from types import ModuleType
from typing import Any

from misstep.assistant.operations import conversations, notes
from misstep.operations import (
    alerts,
    automations,
    behaviors,
    branches,
    clients,
    delivery,
    entries,
    entry_files,
    exports,
    fixes,
    grading,
    incidents,
    ingest,
    judges,
    keys,
    labels,
    overview,
    public_reports,
    reading,
    recall,
    replays,
    retention,
    rooms,
    rules,
    runs,
    saved_views,
    sessions,
    settings,
    suites,
    test_runs,
    upkeep,
    users,
)
from misstep.operations.operation import Operation

GROUPS: dict[str, ModuleType] = {
    "Sending runs": ingest,
    "Runs": runs,
    "Reading runs": reading,
    "Sessions": sessions,
    "Exports": exports,
    "Saved views": saved_views,
    "Overview": overview,
    "Judges": judges,
    "Grading": grading,
    "Labels": labels,
    "Rules": rules,
    "Behaviors": behaviors,
    "Incidents": incidents,
    "Public reports": public_reports,
    "Alerts": alerts,
    "Delivery": delivery,
    "Automations": automations,
    "Replays": replays,
    "Suites": suites,
    "Test runs": test_runs,
    "Fixes": fixes,
    "Memory": entries,
    "Recall": recall,
    "MCP clients": clients,
    "Memory files": entry_files,
    "Branches": branches,
    "Rooms": rooms,
    "Assistant": conversations,
    "Notes": notes,
    "Settings": settings,
    "Retention": retention,
    "Upkeep": upkeep,
    "Keys": keys,
    "Users": users,
}


def declared_in(module: ModuleType) -> list[Operation[Any, Any]]:
    found = (value for value in vars(module).values() if isinstance(value, Operation))
    return [one for one in found if one.function.__module__ == module.__name__]


OPERATIONS = [one for module in GROUPS.values() for one in declared_in(module)]
