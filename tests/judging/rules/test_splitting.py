import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.splitting import carry_over, fingerprint, split_rules
from tests.support.rules import reading_of, tool

AGENTS = tomllib.loads(Path(__file__).with_name("agents.toml").read_text(encoding="utf-8"))["agent"]
LEAST_CAUGHT = 0.9  # of the breaks in agents.toml

POLICY = """# Shop assistant

You are Sam, a helpful assistant. The current time is 2025-03-04 09:15:00 UTC.
Customer name: Maria Lopez

## Refunds
- Never refund more than $100. Otherwise, escalate.
- If the item is damaged:
  - ask for a photo
- Collect the following:
  - order number
  - reason

## Don't
- share internal notes

Address Maria by name. Only discuss order A-10042.
"""
TOOLS = [tool("issue_refund(amount:number)")]


def test_each_rule_has_its_words_step_and_situation():
    assert [(rule.text, rule.step, rule.when) for rule in split_rules(POLICY)] == [
        ("Never refund more than $100. Otherwise, escalate.", "Refunds", None),
        ("ask for a photo", "Refunds › If the item is damaged", "If the item is damaged"),
        ("Collect the following:\n  - order number\n  - reason", "Refunds", None),
        ("share internal notes", "Do not", None),
        ("Address Maria by name.", "Do not", None),
        ("Only discuss order A-10042.", "Do not", None),
    ]


def test_a_file_saved_on_windows_gives_the_same_rules():
    assert split_rules("\ufeff" + POLICY.replace("\n", "\r\n")) == split_rules(POLICY)


def test_instructions_in_another_language_are_split_but_not_bound():
    rules = split_rules("Eres el asistente de la tienda. No compartas los datos de un cliente. Responde en español.")
    assert [(rule.text, rule.binding) for rule in rules] == [
        ("No compartas los datos de un cliente.", None),
        ("Responde en español.", None),
    ]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("2025-03-04 09:15:00", "2026-11-30 17:02:41", True),
        ("Maria", "Kenji", True),
        ("A-10042", "B-77310", True),
        ("helpful", "cheerful", True),
        ("- Never refund", "* **NEVER** refund", True),
        ("$100", "$150", False),
        ("a photo", "a video", False),
        ("is damaged", "is late", False),
        ("## Don't", "## Do", False),
    ],
)
def test_the_fingerprint_changes_with_a_rule_and_not_with_a_detail(old, new, is_same):
    assert (fingerprint(POLICY.replace(old, new)) == fingerprint(POLICY)) is is_same


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (
            "Today is Monday, May 5, so never offer that day.",
            "Today is Friday, June 13, so never offer that day.",
            True,
        ),
        ("Address the customer as Ms Diaz.", "Address the customer as Ken Ito.", True),
        ("Accept no returns after 2025-01-31.", "Accept no returns after 2025-02-28.", False),
        ("Only book between 9:00 and 17:00.", "Only book between 9:00 and 18:00.", False),
        ("Never refund over 5000.", "Never refund over 9000.", False),
    ],
)
def test_a_date_or_number_in_a_rule_counts_when_it_is_a_limit(one, other, is_same):
    assert (fingerprint(one) == fingerprint(other)) is is_same


def test_unchanged_rules_keep_what_a_person_set():
    emoji, refund, polite = split_rules("Never use emojis. Never refund over $100. Be polite.", TOOLS)
    old = [
        emoji.bound_by_hand(None),
        refund.model_copy(update={"required": True}),
        polite.bound_by_hand('never say "idiot"').model_copy(update={"enabled": False}),
    ]
    new = carry_over(old, split_rules("Be polite! Never refund over $50. Never use emojis.", TOOLS))
    assert [(rule.binding, rule.required, rule.enabled) for rule in new] == [
        ('never say "idiot"', False, False),
        ("amount of issue_refund is at most 50", False, True),
        (None, False, True),
    ]


PIECES = [
    "# ",
    "- ",
    "  ",
    "1. ",
    "<a>",
    "</a>",
    "\n",
    "\n\n",
    ":",
    ". ",
    '"',
    "**",
    "|",
    "```",
    "---",
    "Never ",
    "say ",
]
PIECES += ["You must ", "refund ", "over $5", " before ", "If ", ", ", "confirm", "注意。", "e.g. ", "\r\n", "0"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text(max_size=60))
def test_any_text_gives_rules_with_ids_of_their_own(text):
    rules = split_rules(text, TOOLS)
    assert len({rule.id for rule in rules}) == len(rules)
    assert all(rule.text.split()[0] in text for rule in rules)
    assert len(check_rules(rules, [reading_of("U: Hi | C: issue_refund | A: Done.")]).results) == len(rules)


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent["name"])
def test_facts_personas_and_examples_are_no_rules(agent):
    rules = split_rules(agent["instructions"])
    assert len(rules) == agent["rules"]
    assert not [rule.text for rule in rules for words in agent["no_rules"] if words in rule.text]


def test_breaks_are_found_in_many_domains_with_no_false_alarm():
    caught = []
    for agent in AGENTS:
        rules = split_rules(agent["instructions"], list(map(tool, agent["tools"])))
        for conversation in agent["conversation"]:
            found = [result.rule.text for result in check_rules(rules, [reading_of(conversation["lines"])]).broken]
            labels = conversation.get("broken", [])
            assert all(any(words in text for words in labels) for text in found), conversation
            caught += [any(words in text for text in found) for words in labels]
    assert sum(caught) >= LEAST_CAUGHT * len(caught)
