import pytest

from tests.support.assistant import Chat
from tests.support.lines import refund_line


@pytest.fixture
def chat(call, settle):
    return Chat(call, settle)


@pytest.fixture
def failures(send):
    """Three false refunds, which open incident 1 on behavior 1, beside one real one. Ask for it before `model`."""
    return send(*(refund_line(str(number), fails=number < 3, outcome="success") for number in range(4)))[:3]
