"""What must hold of a fleet's database, whatever happened to its processes, once all work is done."""

DOUBLES = {
    "runs": "runs GROUP BY agent_id, source_id",
    "verdicts": "verdicts GROUP BY run_number, judge_id, revision, judge_version, engine",
    "behaviors": "behavior_runs GROUP BY run_number, judge_id, part",
    "incidents": "incidents GROUP BY behavior_id",
    "alerts": "alerts GROUP BY kind, agent_id, behavior_id, title",
    "deliveries": "deliveries GROUP BY destination_id, alert_id",
}


def audit(fleet, *, acknowledged, failing, agents, receiver):
    """Counts that must all be 0. `failing` is how many of the acknowledged runs fail, spread over so many `agents`."""
    messages = {one.headers["webhook-id"] for one in receiver.received}
    return {
        "runs lost": len(set(acknowledged) - set(fleet.column("SELECT id FROM runs"))),
        "runs not graded": len(acknowledged) - fleet.count("graded_runs"),
        "failures in no behavior": failing - len(fleet.column("SELECT DISTINCT run_number FROM behavior_runs")),
        "agents with no incident": agents - len(fleet.column("SELECT DISTINCT agent_id FROM incidents")),
        "alerts not delivered": fleet.count("alerts") - len(messages),
        "tasks parked": fleet.count("tasks WHERE due_at IS NULL"),
    } | {
        f"{name} doubled": fleet.count(f"(SELECT 1 FROM {rows} HAVING count(*) > 1) d")
        for name, rows in DOUBLES.items()
    }
