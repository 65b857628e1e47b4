import json

import pytest
from typer.testing import CliRunner

from misstep.accounts.sign_ins import sign_in_with_password
from misstep.cli.main import app
from misstep.operations.keys import create_key
from misstep.wire.shapes import PageRequest

pytestmark = pytest.mark.sqlite_only


def users(*arguments, password=""):
    return CliRunner().invoke(app, ["users", *arguments], input=password)


def test_a_user_is_added_listed_given_a_new_password_and_removed(installation):
    assert users("add", "owner", "--role", "admin", password="the first password\n").exit_code == 0
    assert users("add", "second", "--role", "viewer", password="the first password").exit_code == 0
    assert users("reset-password", "OWNER", password="\ufeffthe second password\r\n").exit_code == 0
    assert sign_in_with_password(installation, name="owner", password="the second password", address="")
    assert "second" in users("list").stdout
    assert users("remove", "second").exit_code == 0
    assert "second" not in users("list").stdout


def test_an_unknown_name_is_reported(installation):
    done = users("reset-password", "nobody", password="a long password")
    assert done.exit_code == 2
    assert 'no user named "nobody"' in done.stderr


def test_a_list_in_json_has_every_page(call):
    for number in range(PageRequest().limit + 1):
        call(create_key, role="viewer", name=str(number))
    listed = json.loads(CliRunner().invoke(app, ["keys", "list", "--format", "json"]).stdout)["items"]
    assert len({key["id"] for key in listed}) == PageRequest().limit + 1
    assert "key" not in listed[0]
    assert json.loads(users("list", "--format", "JSON").stdout) == {"items": []}
