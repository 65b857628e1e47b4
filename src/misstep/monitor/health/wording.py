"""What pages and exports alike call the parts of a report."""

from misstep.judging.diagnostics.report import Assessed, Band, Intervention

BANDS = {
    Band.GREEN: "Healthy",
    Band.YELLOW: "Worth a look",
    Band.ORANGE: "Poor",
    Band.RED: "Very poor",
}
ASSESSED = {
    Assessed.BY_CODE: "By code",
    Assessed.BY_MODEL: "By a model",
    Assessed.IN_PART: "In part",
    Assessed.NOT_ASSESSED: "Not assessed",
}
INTERVENTIONS = {
    Intervention.PROMPT_CORRECTION: "Prompt",
    Intervention.TOOL_CONFIG: "Tool setup",
    Intervention.MONITORING: "Monitoring",
    Intervention.PIPELINE_CHANGE: "Pipeline",
    Intervention.MODEL_SWAP: "Model",
}
