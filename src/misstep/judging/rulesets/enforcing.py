"""The judge that holds live runs to an agent's rules, and keeping it in step with their versions."""

from pydantic import Field

from misstep.accounts.agents import Agent, agent_by_id, lock_agents
from misstep.infra.models import need_model
from misstep.infra.store.transaction import Tx
from misstep.judging.grading import catalog as judges
from misstep.judging.grading.managed import JudgeSpec, ManagedJudge
from misstep.judging.judges.checks.broken_rule import rules_judge
from misstep.judging.rulesets import catalog
from misstep.judging.rulesets.catalog import RulesChanged, RuleSet
from misstep.judging.rulesets.tables import Follow, Source
from misstep.wire.errors import Conflict
from misstep.wire.shapes import Shape


class Enforcement(Shape):
    judge_id: int
    judge: str
    version: int = Field(description="Of the rules that the judge holds.")
    follow: Follow
    active: bool = Field(description="The judge is on, and grades runs as they land.")


def enforcement_of(tx: Tx, agent: Agent) -> Enforcement | None:
    book = catalog.book_of(tx, agent)
    if book.judge_id is None or book.enforced_version is None:
        return None
    return _enforcement(judges.get_judge(tx, book.judge_id), book.enforced_version, book.follow)


def is_enforcing(tx: Tx, agent_id: int) -> bool:
    enforcement = enforcement_of(tx, agent_by_id(tx, agent_id))
    return enforcement is not None and enforcement.active


def enforce(tx: Tx, agent: Agent, version: int | None, follow: Follow | None, *, author: str) -> Enforcement:
    lock_agents(tx, [agent.id])
    rules, book = catalog.need_rule_set(tx, agent, version), catalog.book_of(tx, agent)
    active = [rule for rule in rules.rules if rule.enabled]
    if not active:
        raise Conflict("Every rule is turned off, so there is nothing to enforce.")
    if not any(rule.binding for rule in active):
        need_model(tx, to="enforce rules of which none has a binding")
    if book.judge_id is None:
        spec = JudgeSpec(**dict(rules_judge(rules.rules)), continuous=True)
        judge = judges.create_judge(tx, agent, _under_a_free_name(tx, agent, spec), author=author)
    else:
        judge = _revise(tx, judges.get_judge(tx, book.judge_id), rules, author, enabled=True, continuous=True)
    catalog.update_book(tx, agent, judge_id=judge.id, enforced_version=rules.version, follow=follow or book.follow)
    return _enforcement(judge, rules.version, follow or book.follow)


def stop_enforcing(tx: Tx, agent: Agent, *, author: str) -> None:
    """The judge is turned off. Its verdicts and behaviors stay."""
    lock_agents(tx, [agent.id])
    if (judge_id := catalog.book_of(tx, agent).judge_id) is not None:
        judge = judges.get_judge(tx, judge_id)
        judges.revise_judge(tx, judge, judge.spec.model_copy(update={"enabled": False}), author=author)


def keep_in_step(tx: Tx, event: RulesChanged) -> None:
    book, current = catalog.book_of(tx, event.agent), event.current
    is_edit = current.source is Source.EDIT and current.based_on == book.enforced_version
    if book.judge_id is not None and (book.follow is Follow.EVERYTHING or (book.follow is Follow.EDITS and is_edit)):
        _revise(tx, judges.get_judge(tx, book.judge_id), current, current.author)
        catalog.update_book(tx, event.agent, enforced_version=current.version)


def _enforcement(judge: ManagedJudge, version: int, follow: Follow) -> Enforcement:
    active = judge.enabled and judge.continuous
    return Enforcement(judge_id=judge.id, judge=judge.name, version=version, follow=follow, active=active)


def _revise(tx: Tx, judge: ManagedJudge, rules: RuleSet, author: str, **schedule: bool) -> ManagedJudge:
    """Its name, model, share and step filter are the person's, and stay. With no rule left on, it is turned off."""
    taken = {"enabled": False}
    if any(rule.enabled for rule in rules.rules):
        taken = rules_judge(rules.rules).model_dump(include={"check", "check_settings"})
    return judges.revise_judge(tx, judge, judge.spec.model_copy(update=taken | schedule), author=author)


def _under_a_free_name(tx: Tx, agent: Agent, spec: JudgeSpec) -> JudgeSpec:
    taken = {judge.name.casefold() for judge in judges.judges_of(tx, [agent.id])}
    names = (spec.name, *(f"{spec.name}_{number}" for number in range(2, len(taken) + 2)))
    return spec.model_copy(update={"name": next(name for name in names if name not in taken)})
