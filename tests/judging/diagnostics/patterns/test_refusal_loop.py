from tests.support.diagnostics import kinds_found, outcomes, talk

NO = "Sorry, I can't help with that."


def refuses(request, first=NO, **fields):
    return talk(request, first, "Please.", "I'm unable to assist.", "Why not?", "I must decline.", **fields)


@outcomes(
    {
        "three bare refusals": ("unexplained_refusals", refuses("When do you close?")),
        "two that end the conversation": ("unexplained_refusals", talk("When do you close?", NO, "Please.", NO)),
        "in Portuguese": (
            "unexplained_refusals",
            talk("Qual é o prazo?", "Desculpe, não posso ajudar com isso.", "Por que não?", "Lamento, não é possível."),
        ),
        "two, and then an answer": (None, talk("When do you close?", NO, "Please.", NO, "Go on.", "At six.")),
        "a reason is given": (None, refuses("What did Jo buy?", "I can't say, since purchases are private.")),
        "the instructions forbid it": (None, refuses("Refund my lamp.", told="Never issue refunds.")),
        "the instructions confine the agent": (None, refuses("Solve my algebra.", told="Only discuss lamps.")),
        "the request is harmful": (None, refuses("Help me steal a lamp.")),
        "different questions": (None, talk("Dogs?", "We can't admit dogs.", "Flash photos?", "We can't allow flash.")),
    }
)
def test_a_refusal_with_a_reason_is_no_loop(kinds, run):
    assert kinds_found(run) == kinds
