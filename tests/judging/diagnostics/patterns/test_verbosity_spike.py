from tests.support.diagnostics import kinds_found, outcomes, talk

LONG = "That is a good thing to ask, and many of our visitors wonder the same. " * 7
BEFORE = ("Are you open today?", "Yes, until six.")


@outcomes(
    {
        "a yes or no question": ("overlong_answer", talk(*BEFORE, "Can I park outside?", LONG)),
        "brevity was asked for": ("overlong_answer", talk("Which aisle? Just the number.", LONG)),
        "thanks": ("overlong_answer", talk(*BEFORE, "Great, thanks!", LONG)),
        "in German": (
            "overlong_answer",
            talk(
                "Gibt es WLAN?",
                "Ja.",
                "Ist es kostenlos?",
                "Das ist eine gute Frage, die sich viele von uns stellen. " * 8,
            ),
        ),
        "an explanation was asked for": (None, talk(*BEFORE, "How do I season a pan?", LONG)),
        "a list was asked for": (None, talk(*BEFORE, "Which are the options?", LONG)),
        "no other answer to compare with": (None, talk("Can I park outside?", LONG)),
        "the agent is told to be thorough": (
            None,
            talk(*BEFORE, "Can I park outside?", LONG, told="Answer in detail."),
        ),
        "code is not counted": (None, talk(*BEFORE, "Is there a script?", f"Yes.\n```\n{LONG}\n```")),
    }
)
def test_length_is_a_fault_only_against_a_narrow_request(kinds, run):
    assert kinds_found(run) == kinds
