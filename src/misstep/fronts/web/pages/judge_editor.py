"""Writing a judge: try it on recent runs, see what saving would change and cost, then save."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.judge_form import SCHEDULING, Texts, from_texts, settings_of, to_texts
from misstep.fronts.web.pages.judges import visited_judge
from misstep.fronts.web.visit import ALL, Visit
from misstep.judging.grading.managed import JudgeChanges, ManagedJudge
from misstep.judging.grading.trials import DRY_RUN_RUNS, DryRun, Projection
from misstep.operations import judges
from misstep.operations.settings import get_model_in_use, get_spend
from misstep.wire import links
from misstep.wire.errors import InvalidInput, ModelNeeded, NotFound
from misstep.wire.vocabulary import Kind

FREE_REVIEW_RUNS = 100  # with no model to pay for, Verdict Review reads as many runs as a dry run may
_COSTLY_FIELDS = frozenset({"share", "enabled", "continuous", "model", "rubric", "step_filter"})


@dataclass(frozen=True, kw_only=True)
class Review:
    """What a person sees before they confirm a save."""

    preview: judges.Preview
    affects_verdicts: bool
    trial: DryRun | None  # None where no verdict can change, or nothing could grade
    projection: Projection | None  # of a model that would grade unasked


class _Editor:
    def __init__(self, visit: Visit) -> None:
        judges.edit_judge.admit(visit.call.caller)
        self.visit = visit
        self.saved: ManagedJudge | None = visited_judge(visit) if "id" in visit.path else None
        self.agent = self.saved.agent if self.saved else visit.agent
        self.checks = visit.call(judges.list_checks).items
        self.model = visit.call(get_model_in_use).model
        self._base = (self.saved.spec if self.saved else JudgeChanges.model_validate({})).model_dump(mode="json")
        self.texts: Texts = to_texts(self._base | self._linked_draft(), self.checks)
        self.texts |= {name: visit.form[name] for name in self.texts if name in visit.form}

    @property
    def draft(self) -> dict[str, Any]:
        """The input of any operation that takes a judge, saved or not."""
        changed = from_texts(self.texts, self.checks, saved=self._base)
        known = {"id": self.saved.id} if self.saved else {"description": self.texts["description"]}
        return changed | known | {"agent": self.agent}

    def draw(self, *, trial: DryRun | None = None, review: Review | None = None) -> Response:
        return self.visit.render(
            "judges/editor.html",
            agent=self.agent,
            judge=self.saved,
            texts=self.texts,
            saved_texts=to_texts(self._base, self.checks),
            beside=self.visit.form.get("step") == "review" or bool(self.visit.query.get("draft")),
            checks=[(check, settings_of(check)) for check in self.checks],
            kinds=list(Kind),
            model=self.model,
            spend=self.visit.call(get_spend),
            trial=trial,
            review=review,
        )

    def submit(self) -> Response:
        preview = self.visit.call(judges.preview_judge, **self.draft)
        match self.visit.form.get("step"):
            case "try":
                runs = self.visit.form.get("runs") or DRY_RUN_RUNS
                return self.draw(trial=self.visit.call(judges.dry_run_judge, runs=runs, **self.draft))
            case "write_rubric":
                self.texts["rubric"] = preview.rubric
                return self.draw()
            case "review":
                return self.draw(review=self._review(preview, rescore=True))
            case "confirm":
                return self._save()
        if self.saved and not preview.changes:
            return self.visit.redirect(links.judge(self.saved.id), toast="Nothing was changed.")
        review = self._review(preview)
        return self.draw(review=review) if self.saved or review.projection else self._save()

    def _review(self, preview: judges.Preview, *, rescore: bool = False) -> Review:
        judge, changed = preview.judge, {change.field for change in preview.changes}
        has_model = bool(judge.model or self.model)
        costs = has_model and judge.enabled and judge.continuous and (not self.saved or changed & _COSTLY_FIELDS)
        affects_verdicts = rescore or bool(changed - SCHEDULING)
        return Review(
            preview=preview,
            affects_verdicts=affects_verdicts,
            trial=self._try(DRY_RUN_RUNS if has_model else FREE_REVIEW_RUNS) if affects_verdicts else None,
            projection=self.visit.call(judges.project_judge_cost, **self.draft) if costs else None,
        )

    def _try(self, runs: int) -> DryRun | None:
        try:
            return self.visit.call(judges.dry_run_judge, runs=runs, **self.draft)
        except ModelNeeded:
            return None

    def _save(self) -> Response:
        judge = self.visit.call(judges.edit_judge if self.saved else judges.create_judge, **self.draft)
        done = f"Saved as version {judge.version}." if self.saved else "The judge is created."
        return self.visit.redirect(links.judge(judge.id), toast=done)

    def _linked_draft(self) -> dict[str, Any]:
        """What the address asks the editor to open with: an old version, a draft, or one sentence."""
        query = self.visit.query
        if self.saved and query.get("version"):
            versions = self.visit.call(judges.list_judge_versions, id=self.saved.id, limit=ALL).items
            for one in versions:
                if str(one.version) == query["version"]:
                    return one.judge.model_dump(mode="json")
            raise NotFound(f"This judge has versions 1 to {self.saved.version}.")
        try:
            draft = JudgeChanges.model_validate_json(query.get("draft") or "{}")
        except ValueError:
            raise InvalidInput('"draft" in the address is not a JSON object of a judge\'s fields.') from None
        sentence = {"description": query["description"]} if query.get("description") else {}
        return draft.model_dump(mode="json", exclude_unset=True) | sentence


@page("/judges/new")
def new_judge_page(visit: Visit) -> Response:
    return _Editor(visit).draw()


@page("/judges/{id}/edit")
def edit_judge_page(visit: Visit) -> Response:
    return _Editor(visit).draw()


@form("/judges/new", shown_on=new_judge_page)
def submit_new_judge(visit: Visit) -> Response:
    return _Editor(visit).submit()


@form("/judges/{id}/edit", shown_on=edit_judge_page)
def submit_edit(visit: Visit) -> Response:
    return _Editor(visit).submit()
