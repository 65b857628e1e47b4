"""The sidebar. To add a tab, add its line."""

from dataclasses import dataclass

from misstep.wire import links


@dataclass(frozen=True)
class Tab:
    label: str
    icon: str
    path: str  # it is current on every page whose path starts with this one

    def holds(self, here: str) -> bool:
        return f"{here.partition('?')[0]}/".startswith(f"{self.path}/")


# An agent's tabs by heading; each is opened with ?agent=. A heading with no tabs is not shown.
AGENT_TABS: dict[str, list[Tab]] = {
    "": [
        Tab("Overview", "overview", "/overview"),
        Tab("Runs", "runs", "/runs"),
        Tab("Sessions", "chat", "/sessions"),
        Tab("Notes", "file", "/notes"),
    ],
    "Detect": [
        Tab("Behaviors", "behavior", "/behaviors"),
        Tab("Incidents", "alert", "/incidents"),
        Tab("Judges", "judge", "/judges"),
        Tab("Rules", "rules", "/rules"),
        Tab("Review", "review", "/review"),
        Tab("Automations", "bolt", "/automations"),
    ],
    "Repair": [
        Tab("Fixes", "fix", "/fixes"),
        Tab("Suites", "test", "/suites"),
        Tab("Test runs", "play", "/test-runs"),
        Tab("Memory", "memory", "/memory"),
    ],
}

INSTALLATION_TABS = [
    Tab("Settings", "settings", links.settings()),
    Tab("API reference", "code", links.api_reference()),
]
