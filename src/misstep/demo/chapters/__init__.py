"""What happens besides the daily traffic. To add a chapter, write a module with `SCENES` and list it here."""

from misstep.demo.chapters import (
    automations,
    carrier_outage,
    knowledge,
    opening,
    regressions,
    repairs,
    reports,
    returns,
    rollout,
    triage,
)

CHAPTERS = [
    opening.SCENES,
    knowledge.SCENES,
    carrier_outage.SCENES,
    returns.SCENES,
    triage.SCENES,
    repairs.SCENES,
    rollout.SCENES,
    automations.SCENES,
    regressions.SCENES,
    reports.SCENES,
]
