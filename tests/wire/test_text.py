from misstep.wire.text import parse_json


def test_what_cannot_be_stored_is_replaced_as_json_is_read():
    read = parse_json(r'[NaN, -Infinity, 1e999, 0.5, "\u0000", {"\ud800": "\ud83d\ude00"}]')
    assert read == [None, None, None, 0.5, "\ufffd", {"\ufffd": "\U0001f600"}]
