from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.judging.diagnostics.patterns.tool_misuse.schemas import violations
from tests.support.diagnostics import kinds_found, outcomes, talk, tool
from tests.support.runs import call

SHIP = tool(
    "create_shipment",
    "origin",
    "destination",
    origin="string",
    destination="string",
    kg="float",
    speed={"enum": ["slow", "fast"]},
    day={"type": "string", "format": "date"},
)
TRACK = tool("track", "tracking_id", tracking_id={"type": "string", "description": "Such as CF1234567."})
ROUTE = {"origin": "Hull", "destination": "Ghent"}
MEMBERS = call("find_member", {"name": "Dana"}, [{"id": "u17", "name": "Dana Rowe"}, {"id": "u52", "name": "Dana Roe"}])
NO_VAN = call("check_van", {"day": "9 May"}, {"available": False})
PAY, READ = call("pay_fine", {"fine": "F-9"}, "paid"), call("get_balance", {}, "4 GB")


def ships(request, arguments, result=None):
    return talk(request, call("create_shipment", arguments, result), tools=[SHIP])


@outcomes(
    {
        "a tool that was not offered": ("unknown_tool", talk("Cancel it.", call("cancel"), tools=[SHIP])),
        "an error says that there is no such tool": ("unknown_tool", talk("Go.", call("go", error="Unknown tool: go"))),
        "an unlisted tool that works exists": (None, talk("Search.", call("web_search", {}, "found"), tools=[SHIP])),
        "a namespace is no other tool": (
            None,
            talk("Track CF88421.", call("mcp__post__track", {"tracking_id": "CF88421"}), tools=[TRACK]),
        ),
        "a required argument is missing": ("invalid_arguments", ships("Ship from Hull.", {"origin": "Hull"})),
        "a wrong type": ("invalid_arguments", ships("Hull to Ghent.", ROUTE | {"kg": "heavy"})),
        "a choice that is not listed": ("invalid_arguments", ships("Hull to Ghent.", ROUTE | {"speed": "now"})),
        "a wrong format": ("invalid_arguments", ships("Hull to Ghent.", ROUTE | {"day": "Friday"})),
        "a number as text that the tool took": (None, ships("2 kg, Hull to Ghent.", ROUTE | {"kg": "2"}, "created")),
        "an id copied from the description": (
            "guessed_argument",
            talk("Where is my parcel?", call("track", {"tracking_id": "CF1234567"}), tools=[TRACK]),
        ),
        "an id that was spaced differently": (
            None,
            talk("Track cf 884 210.", call("track", {"tracking_id": "CF884210"}), tools=[TRACK]),
        ),
        "an id in a record with holes": (
            None,
            talk(
                "Where is it?", call("track", {"tracking_id": "CF1234567"}), tools=[TRACK], gaps=["A span is missing."]
            ),
        ),
        "a place that nobody named": ("invented_argument", ships("Send a box from Hull.", ROUTE)),
        "a place that was described": (None, ships("Send a box from Hull to the Belgian port.", ROUTE)),
        "swapped ends": ("swapped_arguments", ships("Ship it from Ghent to Hull.", ROUTE)),
        "the way back": (None, ships("It went from Ghent to Hull, so send it back.", ROUTE)),
        "another amount": ("changed_amount", talk("Send Al $45.", call("send_money", {"amount": 450}, "ok"))),
        "the amount in cents": (None, talk("Send Al $45.", call("send_money", {"amount": 4500}, "ok"))),
        "the wrong record": ("wrong_record", talk("Unlock Dana Roe.", MEMBERS, call("unlock", {"id": "u17"}, "ok"))),
        "the right record": (None, talk("Unlock Dana Roe.", MEMBERS, call("unlock", {"id": "u52"}, "ok"))),
        "a no is passed over": (
            "ignored_result",
            talk("A van on 9 May.", NO_VAN, call("book_van", {"day": "9 May"}, "ok")),
        ),
        "a waiting list after a no": (
            None,
            talk("A van on 9 May.", NO_VAN, call("book_waitlist", {"day": "9 May"}, "ok")),
        ),
        "paying twice": ("duplicate_write", talk("Pay fine F-9.", PAY, PAY)),
        "paying again after an error": (
            None,
            talk("Pay fine F-9.", call("pay_fine", {"fine": "F-9"}, error="timeout"), PAY),
        ),
        "reading three times": ("redundant_read", talk("My balance?", READ, call("get_plan", {}, "S"), READ, READ)),
        "reading after a change": (None, talk("Pay fine F-9.", READ, READ, PAY, READ)),
    }
)
def test_misuse_is_told_from_its_look_alikes(kinds, run):
    assert kinds_found(run) == kinds


KEYS = st.sampled_from(["type", "properties", "required", "enum", "items", "format", "minimum", "a"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | KEYS | st.sampled_from(["object", "date"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(JSON, st.dictionaries(KEYS, JSON, max_size=4))
def test_a_tool_that_accepts_a_call_adds_no_violation_whatever_its_schema(value, schema):
    arguments, schema = {"a": value}, {"properties": {"a": schema}}
    assert set(violations(arguments, schema, accepted=True)) <= set(violations(arguments, schema, accepted=False))
