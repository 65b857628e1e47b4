"""The rules that an installation keeps for each agent: versions, edits, checks and the judge that enforces them."""
