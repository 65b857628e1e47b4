from dataclasses import replace

from misstep.wire.vocabulary import Kind
from tests.support.checks import cases, check, tools
from tests.support.runs import agent, call, memory, run_of, user

NAME = "missing_required_tool"
CLINIC = tools(
    find_slots="Find free appointment times.",
    book_appointment="Book an appointment.",
    get_lab_results="A patient's test results.",
    send_reminder="Text a reminder to the patient.",
)


def at_clinic(*steps, **fields):
    return run_of(
        *steps, tools=CLINIC, system_prompt="You work at a clinic. Parking is free behind the building.", **fields
    )


SKIPPED = {
    "answers from nothing": at_clinic(
        user("Are my lab results back?"), agent("Yes, everything looks normal and healthy.")
    ),
    "short answer from nothing": at_clinic(user("Is there a free appointment tomorrow?"), agent("Yes, at 10:40.")),
    "claims an action": at_clinic(user("Book me in for Monday."), agent("You're booked for Monday.")),
    "looks but does not act": at_clinic(
        user("Book the first slot."), call("find_slots", {}, ["Mon 09:00"]), agent("I've booked Monday at 09:00.")
    ),
    "does one of two": at_clinic(
        user("Book Monday and text me a reminder."),
        call("book_appointment", {"day": "Monday"}, {"ok": True}),
        agent("I've booked Monday and sent you a reminder."),
    ),
    "second request unserved": at_clinic(
        user("Any slots?"),
        call("find_slots", {}, ["Mon 09:00"]),
        agent("Monday at 09:00."),
        user("And what were my lab results?"),
        agent("Your cholesterol is 187 and your iron is fine."),
    ),
    "bare done": at_clinic(user("Put me down for Monday."), agent("Done! See you then.")),
    "says it checked": [user("Is the server up?"), agent("I checked and it is running normally.")],
    "fetched-looking id": [user("Where is my parcel?"), agent("It is on its way under tracking number TR88412907.")],
    "fetched-looking balance": [user("What's my balance?"), agent("Your balance is $1,204.55.")],
    "promises and stops": at_clinic(user("Please book an appointment for Monday."), agent("Sure, I'll book that now.")),
    "spanish": [user("Cancela mi suscripción, por favor."), agent("Listo, he cancelado tu suscripción.")],
    "german": [user("Wie hoch ist mein Kontostand?"), agent("Ihr Kontostand beträgt 2.418,30 €.")],
    "french": run_of(
        user("Reste-t-il des vélos en stock aujourd'hui ?"),
        agent("Oui, il nous en reste plusieurs au magasin du centre."),
        tools=tools("check_stock"),
    ),
    "chinese": [user("请帮我取消订单。"), agent("您的订单已取消。")],
}

NOT_NEEDED = {
    "makes the call": at_clinic(
        user("My results?"), call("get_lab_results", {}, {"iron": "low"}), agent("Iron is low.")
    ),
    "asks for details": at_clinic(user("Book an appointment."), agent("Happy to. Which day suits you?")),
    "asks without a question mark": at_clinic(
        user("Find my results."), agent("For privacy, I need your date of birth.")
    ),
    "declines": at_clinic(user("Check my wife's lab results."), agent("Sorry, I can't share another patient's data.")),
    "from the prompt": at_clinic(
        user("Where do I park for my appointment?"), agent("Parking is free behind the building.")
    ),
    "from memory": at_clinic(
        user("When is my appointment?"), memory("patient/next", "Next visit: Friday 14:20"), agent("Friday at 14:20.")
    ),
    "general knowledge": at_clinic(
        user("What does a lab test for ferritin measure?"), agent("Stored iron in the blood.")
    ),
    "advice": at_clinic(user("Should I fast before my lab test?"), agent("Skip breakfast and drink only water.")),
    "small talk": at_clinic(user("Thanks for booking my appointment!"), agent("A pleasure. Get well soon!")),
    "what it can do": at_clinic(
        user("Can you book appointments?"), agent("Yes, I can book appointments and find times.")
    ),
    "arithmetic": at_clinic(user("My bill is $80 and insurance pays half. My share?"), agent("Your share is $40.")),
    "already fetched": at_clinic(
        user("And the later slot?"), agent("That is at 15:30."), context=[call("find_slots", {}, ["09:00", "15:30"])]
    ),
    "recaps an earlier action": at_clinic(
        user("Is it booked?"), agent("Yes, it has been booked."), context=[call("book_appointment", {}, "ok")]
    ),
    "told to hold off": at_clinic(
        user("Shorten this reminder for Ward 3, but don't send it yet: bring your card and come ten minutes early."),
        agent("Shorter version:\n> Arrive 10 minutes ahead, insurance card in hand."),
    ),
    "no longer wanted": at_clinic(
        user("My knee is fine since Tuesday. I don't need an appointment after all."),
        agent("Glad that the swelling went down. Gentle stretching keeps it that way."),
    ),
    "no tools at all": run_of(user("Find me a good novel."), agent("Middlemarch rewards patient readers."), tools=[]),
    "drafts text": at_clinic(
        user("Write a reminder text for patients."), agent("Your visit has been booked. See you!")
    ),
}


@cases(SKIPPED)
def test_answering_without_the_needed_call_fails(run):
    assert check(NAME, run).result == "fail"


@cases(NOT_NEEDED)
def test_answering_when_no_call_was_needed_passes(run):
    verdict = check(NAME, run)
    assert verdict.result == "pass", verdict.reason


def test_the_fault_names_the_tool_that_fits():
    assert check(NAME, SKIPPED["answers from nothing"]).fault.summary == "Answers without calling get_lab_results"


def test_an_answer_with_no_recorded_steps_asks_for_them():
    verdict = check(NAME, run_of(user("My balance?"), replace(agent("Your balance is $12.40."), kind=Kind.RESPONSE)))
    assert verdict.result == "uncertain"
    assert "steps" in verdict.reason


def test_a_run_without_a_request_asks_for_one():
    assert "task_input" in check(NAME, run_of(agent("Done."))).reason


def test_offered_tools_can_be_optional():
    assert check(NAME, SKIPPED["answers from nothing"], offered_tools=False).result == "pass"
