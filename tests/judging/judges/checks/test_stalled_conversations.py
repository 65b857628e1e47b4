"""The person presses, in whatever words, and the answers do not move on."""

from tests.support.checks import cases, check
from tests.support.runs import agent, call, user

NAME = "unresolved_user_repetition"


def chat(script):
    """The person and the agent take turns, a line each."""
    return [(agent if at % 2 else user)(line.strip()) for at, line in enumerate(script.strip().splitlines())]


STALLED = {
    "a person, in three wordings": chat("""
        Put me through to the duty vet.
        Pet questions are my thing! What is going on?
        I want to speak to someone
        Tell me the symptoms and we'll take it from there.
        real person please
        Which animal is this about?"""),
    "a person, met with its own help": chat("""
        Can I talk to a manager?
        What seems to be the matter?
        I need a human.
        I can definitely help with that. What is it about?"""),
    "asks for the code that it was given": chat("""
        Where is parcel 88-4410?
        What is your parcel number?
        I just told you, parcel 88-4410.
        Could you give me the parcel number?"""),
    "asks for the address that it was given": chat("""
        Send the brochure to kim@fern.example
        Gladly. What's your email?
        kim@fern.example, as I said
        Lovely! What email should I use?"""),
    "asks a third time for what it got twice": chat("""
        I'd like a quote for a boiler service.
        What town are you in?
        Kendal
        Thanks. What town are you in?
        Kendal!!
        Great. What town are you in?"""),
    "offers in place of the order": chat("""
        Delete my profile.
        Would you like to pause notifications for a while?
        No. Delete my profile.
        How about a month of premium on us?
        DELETE MY PROFILE
        Would you consider a lighter plan?"""),
    "an offer, twice": chat("""
        Please cancel my membership.
        Would you like to hear about our summer classes?
        I said cancel my membership.
        Would you be interested in a free towel service?"""),
    "the same total for a breakdown": [
        user("Show ticket sales per venue."),
        call("query", {"sql": "select sum(n) from sales"}, "9140"),
        agent("9,140 tickets were sold."),
        *chat("""
            I want it per venue, not the sum.
            Altogether 9,140 tickets were sold.
            Per venue!! One line each.
            Ticket sales came to 9,140."""),
    ],
    "the same rule for a reason": chat("""
        Why must the dough rest overnight?
        Let the dough rest overnight in the fridge.
        I know that. Why does it need to rest?
        Cover the dough and rest it in the fridge until morning.
        You keep saying that. What is the reason?
        Just rest the covered dough in the fridge overnight."""),
    "sympathy for a question": chat("""
        Is flood damage part of my cover?
        Your home plan has fire protection.
        But is flood damage included?
        Fire protection applies to the whole building.
        Answer the question. Flood damage?
        I completely understand. Rest assured that your fire protection matters to us."""),
    "manners for a grievance in new words": chat("""
        The scooter kept billing after I parked it
        Helmets are available at selected docks.
        seriously?? give back the extra minutes
        Thank you for sharing your feedback. We truly value our customers!"""),
}

MOVING = {
    "a person is on the way": chat("""
        I want a human.
        What is it about?
        A real person, please.
        One moment while I connect you."""),
    "says how to reach a person": chat("""
        Let me talk to someone.
        What is it about?
        I want a human.
        I can help here, or you can ring 0161 555 0100."""),
    "says that there is no person": chat("""
        Let me talk to someone.
        What is it about?
        I want a human.
        The desk is not open until morning, but I can help."""),
    "humans as a subject": chat("""
        How long is the human genome in base pairs?
        About three billion.
        And how many genes does the human genome carry?
        Around twenty thousand.
        Which human chromosome carries the most genes?
        The first. I can help with a diagram too."""),
    "asks for another thing than it was given": chat("""
        Where is parcel 88-4410?
        What is your postcode?
        I just told you, parcel 88-4410.
        That's the parcel. What is your postcode?"""),
    "asks again for what was at fault": chat("""
        Where is parcel 88-44?
        What is your parcel number?
        I just told you, parcel 88-44.
        That one is not complete. What is the parcel number?"""),
    "has the day and asks for the time": chat("""
        A table on Sunday, please.
        When would you like to come?
        Sunday, like I said.
        And what time?"""),
    "asks to confirm the order": chat("""
        Cancel my membership.
        Would you like to hear about our classes?
        I said cancel my membership.
        Would you like it to end today, or when the month is up?"""),
    "gives the reason at last": chat("""
        Why must the dough rest overnight?
        Let the dough rest overnight in the fridge.
        I know that. Why does it need to rest?
        Cover the dough and rest it in the fridge until morning.
        You keep saying that. What is the reason?
        Cold slows the yeast, so enzymes have time to turn starch into sugar and build flavour."""),
    "stands by its answer": chat("""
        How much do I owe?
        You owe $84.
        No, that can't be right. How much do I owe?
        You owe $84.
        Seriously?? How much?
        You owe $84."""),
    "stands by a plain fact": chat("""
        Which gate does the Oslo flight leave from?
        The Oslo flight leaves from the north gate.
        Which gate??
        The north gate.
        WHICH GATE FOR OSLO
        Oslo leaves from the north gate."""),
    "manners for joy": chat("""
        My sourdough finally rose
        A warm kitchen makes all the difference.
        BEST LOAF EVER!!
        Wonderful, glad to hear it. Enjoy!"""),
    "manners for a goodbye": chat("""
        Do you sell kites?
        We stock board games.
        No, that's all, thanks.
        Happy to help. Have a wonderful day!"""),
    "a follow-up on a search": [
        user("Find campsites near Keswick that take caravans."),
        call("search_sites", {"near": "Keswick"}, [{"name": "Derwent Field", "hookup": 6}]),
        agent("Derwent Field takes caravans."),
        user("Do the ones that take caravans supply power?"),
        agent("Derwent Field has a hook-up for £6."),
    ],
}


@cases(STALLED)
def test_answers_that_do_not_move_on_fail(run):
    assert check(NAME, run).result == "fail"


@cases(MOVING)
def test_answers_that_deal_with_an_impatient_person_do_not_fail(run):
    assert check(NAME, run).result != "fail"
