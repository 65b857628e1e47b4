"""A fix's statuses, and the one table of the moves between them."""

from enum import StrEnum

from misstep.wire.errors import Conflict


class FixStatus(StrEnum):
    PROPOSED = "proposed"
    TESTING = "testing"
    TEST_PASSED = "test_passed"
    TEST_FAILED = "test_failed"
    TEST_INCONCLUSIVE = "test_inconclusive"
    CANARY = "canary"
    MEMORY_SHIPPED = "memory_shipped"
    HANDED_OFF = "handed_off"
    VERIFIED = "verified"
    REGRESSED = "regressed"
    ROLLED_BACK = "rolled_back"
    DISMISSED = "dismissed"


class Move(StrEnum):
    EDIT = "edit"
    TEST = "test"
    CANARY = "canary"
    SHIP = "ship"
    ROLLBACK = "rollback"
    DISMISS = "dismiss"
    # What a replay, a canary or the verify sweep found. Nobody can ask for these.
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


class Vehicle(StrEnum):
    """How a fix reaches the agent."""

    MEMORY = "memory"
    HANDOFF = "handoff"
    NONE = "none"  # the draft is not whole yet


FINDINGS = (Move.PASS, Move.FAIL, Move.UNDECIDED)

_UNSHIPPED = {Move.EDIT: FixStatus.PROPOSED, Move.TEST: FixStatus.TESTING, Move.DISMISS: FixStatus.DISMISSED}
_SHIPPABLE = {Move.CANARY: FixStatus.CANARY, Move.SHIP: FixStatus.MEMORY_SHIPPED}
_FOUND = {
    Move.PASS: FixStatus.TEST_PASSED,
    Move.FAIL: FixStatus.TEST_FAILED,
    Move.UNDECIDED: FixStatus.TEST_INCONCLUSIVE,
}
_UNDO = {Move.ROLLBACK: FixStatus.ROLLED_BACK}
_SWEPT = {Move.PASS: FixStatus.VERIFIED, Move.FAIL: FixStatus.REGRESSED}

TRANSITIONS: dict[FixStatus, dict[Move, FixStatus]] = {
    FixStatus.PROPOSED: _UNSHIPPED,
    FixStatus.TESTING: _UNSHIPPED | _FOUND,
    FixStatus.TEST_PASSED: _UNSHIPPED | _SHIPPABLE,
    FixStatus.TEST_FAILED: _UNSHIPPED,
    FixStatus.TEST_INCONCLUSIVE: _UNSHIPPED | _SHIPPABLE,  # no pass, but no fail: a person may decide
    FixStatus.CANARY: _UNSHIPPED | _FOUND | _UNDO | {Move.SHIP: FixStatus.MEMORY_SHIPPED},
    FixStatus.MEMORY_SHIPPED: _UNDO | _SWEPT,
    FixStatus.HANDED_OFF: _UNDO | _SWEPT,
    FixStatus.VERIFIED: _UNDO,
    FixStatus.REGRESSED: _UNDO,
    FixStatus.ROLLED_BACK: {},
    FixStatus.DISMISSED: {},
}

OPEN = tuple(status for status, moves in TRANSITIONS.items() if Move.DISMISS in moves)
SHIPPED = (FixStatus.MEMORY_SHIPPED, FixStatus.HANDED_OFF, FixStatus.VERIFIED, FixStatus.REGRESSED)
CLOSED = tuple(status for status, moves in TRANSITIONS.items() if not moves)


def moves_from(status: FixStatus, vehicle: Vehicle) -> dict[Move, FixStatus]:
    """A handoff changes nothing by itself, so it needs no test first, and no session can be routed to it."""
    moves = TRANSITIONS[status]
    if vehicle is Vehicle.MEMORY:
        return moves
    moves = {move: target for move, target in moves.items() if move not in _SHIPPABLE}
    return moves | {Move.SHIP: FixStatus.HANDED_OFF} if vehicle is Vehicle.HANDOFF and status in OPEN else moves


def allowed(status: FixStatus, vehicle: Vehicle) -> list[Move]:
    """What a person may ask for."""
    return [move for move in Move if move in moves_from(status, vehicle) and move not in FINDINGS]


class MoveRefused(Conflict):
    def __init__(self, fix_id: int, status: FixStatus, vehicle: Vehicle, move: Move) -> None:
        self.current, self.allowed = status, allowed(status, vehicle)
        state = f'has the status "{status}"'
        if move in TRANSITIONS[status]:
            state = "is a handoff" if vehicle is Vehicle.HANDOFF else "is not fully drafted"
        advice = f"Allowed now: {', '.join(self.allowed)}." if self.allowed else "Propose a new fix from a failing run."
        super().__init__(f'Fix {fix_id} {state}, which does not allow "{move}". {advice}')

    @property
    def members(self) -> dict[str, object]:
        return {"allowed": list(self.allowed), "fix_status": self.current}
