"""What shapes are called in the OpenAPI document. Generated clients take their class names from there."""

import re

from pydantic.json_schema import CoreModeRef, CoreRef, DefsRef, GenerateJsonSchema

# A class's name has only to be clear inside its package. By a word of its module's path, and its name:
_IN_PUBLIC = {
    ("absences", "Cause"): "AbsenceCause",
    ("assistant", "Change"): "ProposedChange",
    ("assistant", "Step"): "ExchangeStep",
    ("automations", "Preview"): "AutomationPreview",
    ("clients", "Identity"): "ClientIdentity",
    ("comparison", "Difference"): "StepDifference",
    ("confidence", "Source"): "OutcomeSource",
    ("diagnostics", "Assessment"): "PatternAssessment",
    ("diagnostics", "Citation"): "FindingQuote",
    ("exports", "Problem"): "WeekProblem",
    ("fixes", "Move"): "FixMove",
    ("fixes", "TimelineEntry"): "FixTimelineEntry",
    ("incidents", "Move"): "IncidentMove",
    ("incidents", "TimelineEntry"): "IncidentTimelineEntry",
    ("judges", "Preview"): "JudgePreview",
    ("merging", "Comparison"): "BranchComparison",
    ("merging", "Difference"): "EntryDifference",
    ("reading", "Comparison"): "RunComparison",
    ("replay", "Assessment"): "PlayAssessment",
    ("replay", "Change"): "ReplayedChange",
    ("replay", "Ending"): "PlayEnding",
    ("replay", "Finding"): "ReplayFinding",
    ("rulesets", "FieldChange"): "RuleFieldChange",
    ("rulesets", "Source"): "RuleSetSource",
    ("shifts", "Cause"): "ShiftCause",
    ("shifts", "Tally"): "ShiftTally",
    ("suites", "Problem"): "CaseProblem",
    ("testing", "Change"): "CaseChange",
    ("testing", "Source"): "CaseSource",
    ("testing", "Status"): "CaseStatus",
    ("testing", "Tally"): "CaseTally",
    ("users", "Identity"): "Caller",
    ("vocabulary", "Ending"): "StepEnding",
}


class PublicSchema(GenerateJsonSchema):
    """Left to itself, Pydantic tells two classes of one name apart by their modules, which are not public."""

    def get_defs_ref(self, core_mode_ref: CoreModeRef) -> DefsRef:
        reference, mode = core_mode_ref
        return super().get_defs_ref((CoreRef(re.sub(r"misstep[\w.]+", _renamed, reference)), mode))

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(re.sub(r"^Page\[(\w)(\w*)\]$", lambda of: f"{of[1].upper()}{of[2]}Page", name))

    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # it would only repeat the field's name


def _renamed(path: re.Match[str]) -> str:
    *module, name = path[0].split(".")
    return ".".join([*module, next((_IN_PUBLIC[word, name] for word in module if (word, name) in _IN_PUBLIC), name)])
