from datetime import timedelta

import pytest

from misstep.accounts import attempts, passwords, sign_ins
from misstep.accounts.attempts import Limit, TooManyAttempts
from misstep.accounts.users import users
from misstep.operations.keys import create_key, revoke_key
from misstep.operations.operation import Call
from misstep.operations.users import add_user, change_password, remove_user, reset_password, set_user_role
from misstep.wire.errors import Conflict, Forbidden, InvalidInput, Unauthenticated

PASSWORD, OTHER = "a long caf\u00e9 password", "another long password"
ADDRESS = "192.0.2.1"


@pytest.fixture
def admin(call):
    return call(add_user, name="Owner", role="admin", password=PASSWORD)


@pytest.fixture
def sign_in(installation, admin):
    def attempt(name="owner", password=PASSWORD, address=ADDRESS):
        return sign_ins.sign_in_with_password(installation, name=name, password=password, address=address)

    return attempt


@pytest.fixture
def caller(installation):
    def look_up(token):
        with installation.read() as tx:
            return sign_ins.caller_with_token(tx, token)

    return look_up


def fail(installation, limit, times):
    with installation.write() as tx:
        for _ in range(times):
            attempts.count_attempt(tx, limit)


def test_a_sign_in_holds_until_it_expires_and_no_secret_is_stored(installation, sign_in, caller, clock):
    token = sign_in(name=" OWNER ", password="a long cafe\u0301 password")
    assert (caller(token).name, caller(token).role) == ("Owner", "admin")
    with installation.read() as tx:
        stored = str([tx.all(sign_ins.sign_ins.select()), [tuple(row) for row in tx.all(users.select())]])
    assert "$argon2id$" in stored
    assert token not in stored and PASSWORD not in stored
    clock.advance(sign_ins.LIFETIME)
    assert caller(token) is None


@pytest.mark.sqlite_only
def test_a_password_is_kept_and_checked_at_full_strength(installation, call, full_strength_hasher, monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", full_strength_hasher)
    call(add_user, name="owner", role="admin", password=PASSWORD)
    assert sign_ins.sign_in_with_password(installation, name="owner", password=PASSWORD, address=ADDRESS)
    with installation.read() as tx:
        assert "$argon2id$v=19$m=65536,t=3,p=4$" in str(tuple(tx.first(users.select())))


def test_a_sign_in_follows_the_users_role_and_ends_with_a_reset_or_removal(call, sign_in, caller):
    user = call(add_user, name="second", role="editor", password=PASSWORD)
    token = sign_in(name="second")
    call(set_user_role, id=user.id, role="viewer")
    assert caller(token).role == "viewer"
    call(reset_password, id=user.id, password=OTHER)
    assert caller(token) is None
    token = sign_in(name="second", password=OTHER)
    call(remove_user, id=user.id)
    assert caller(token) is None


def test_changing_ones_password_takes_the_old_one_and_signs_out_everywhere(installation, sign_in, caller):
    token = sign_in()
    own = Call(installation, caller(token))
    with pytest.raises(InvalidInput, match="current password"):
        own(change_password, current_password=OTHER, password=OTHER)
    own(change_password, current_password=PASSWORD, password=OTHER)
    assert caller(token) is None
    assert caller(sign_in(password=OTHER))


@pytest.mark.parametrize("name", ["owner", "nobody"])
def test_known_and_unknown_names_are_refused_and_limited_alike(installation, sign_in, name):
    fail(installation, Limit.by_name(name), attempts.MOST_BY_NAME - 1)
    with pytest.raises(Unauthenticated, match="name and password do not match"):
        sign_in(name=name, password="")
    with pytest.raises(TooManyAttempts, match="15 minutes"):
        sign_in(name=name.upper(), address="192.0.2.2")


def test_an_overlong_name_is_refused_before_any_work(installation, sign_in):
    with pytest.raises(Unauthenticated):
        sign_in(name="x" * 100_000)
    with installation.read() as tx:
        assert tx.count(attempts.attempts) == 0


def test_a_locked_name_opens_with_time_or_a_reset(installation, call, admin, sign_in, clock):
    fail(installation, Limit.by_name("owner"), attempts.MOST_BY_NAME)
    clock.advance(attempts.WINDOW - timedelta(seconds=30))
    with pytest.raises(TooManyAttempts, match=r"1 minute\."):
        sign_in()
    clock.advance(timedelta(seconds=30))
    assert sign_in()
    fail(installation, Limit.by_name("owner"), attempts.MOST_BY_NAME)
    call(reset_password, id=admin.id, password=OTHER)
    assert sign_in(password=OTHER)


def test_an_address_is_limited_across_names_and_a_success_does_not_clear_it(installation, sign_in):
    fail(installation, Limit.by_address("2001:db8::1"), attempts.MOST_BY_ADDRESS - 1)
    assert sign_in(address="2001:db8::2")
    with pytest.raises(Unauthenticated):
        sign_in(name="nobody", address="2001:db8::3")
    with pytest.raises(TooManyAttempts):
        sign_in(address="2001:db8::4")
    assert sign_in(address="2001:db8:0:1::1")


def test_a_key_signs_in_with_its_own_reach_until_it_is_revoked(installation, call, caller):
    key = call(create_key, role="viewer", agents=["support"])
    token = sign_ins.sign_in_with_key(installation, secret=f" {key.key}\n", address=ADDRESS)
    assert (caller(token).role, caller(token).agents) == ("viewer", {"support"})
    call(revoke_key, id=key.id)
    assert caller(token) is None
    with pytest.raises(Unauthenticated):
        sign_ins.sign_in_with_key(installation, secret=key.key, address=ADDRESS)
    with pytest.raises(Forbidden, match="ingest key"):
        sign_ins.sign_in_with_key(installation, secret=call(create_key, role="ingest").key, address=ADDRESS)


def test_there_is_always_an_admin(call):
    with pytest.raises(Conflict, match="first user must be an admin"):
        call(add_user, name="first", role="viewer", password=PASSWORD)
    first = call(add_user, name="first", role="admin", password=PASSWORD)
    with pytest.raises(Conflict, match="last admin"):
        call(remove_user, id=first.id)
    with pytest.raises(Conflict, match="last admin"):
        call(set_user_role, id=first.id, role="editor")
    call(add_user, name="second", role="admin", password=PASSWORD)
    assert call(set_user_role, id=first.id, role="editor").role == "editor"


def test_a_taken_name_and_a_short_password_are_refused(call, admin):
    with pytest.raises(Conflict, match="already a user"):
        call(add_user, name="OWNER", role="viewer", password=PASSWORD)
    with pytest.raises(InvalidInput, match="at least 10"):
        call(add_user, name="second", role="viewer", password="short")
