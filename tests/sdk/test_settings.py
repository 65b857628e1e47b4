import getpass
import ssl

import pytest

from misstep import Misstep
from misstep.sdk.settings import Settings


def resolve(agent=None, url=None, api_key=None):
    return Settings.resolve(agent=agent, url=url, api_key=api_key)


def test_arguments_come_before_the_environment_and_that_before_the_defaults(monkeypatch):
    assert (resolve().agent, resolve().url) == (f"agent/{getpass.getuser()}", "http://127.0.0.1:4318")
    monkeypatch.setenv("MISSTEP_AGENT_ID", "prod/a")
    monkeypatch.setenv("MISSTEP_URL", "localhost:9")
    monkeypatch.setenv("MISSTEP_API_KEY", "pasted\r\n")
    assert (resolve().agent, resolve().url, resolve().api_key) == ("prod/a", "http://localhost:9", "pasted")
    given = resolve("prod/b", "https://example.test/misstep/", "given")
    assert (given.agent, given.url, given.api_key) == ("prod/b", "https://example.test/misstep", "given")
    assert "given" not in repr(given)


def test_spellings_of_one_address_share_a_spool_and_other_addresses_do_not():
    spellings = ("http://Example.test:80/", "example.test", "example.test/api/v1/")
    assert {resolve(url=url).spool_folder for url in spellings} == {resolve(url="example.test").spool_folder}
    assert resolve(url="example.test").spool_folder != resolve(url="example.test:81").spool_folder


def test_authorities_are_loaded_only_for_https_and_certificates_are_always_checked(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    assert resolve(url="example.test").ssl_context().verify_mode is ssl.CERT_REQUIRED
    with pytest.raises(FileNotFoundError):
        resolve(url="HTTPS://example.test").ssl_context()


@pytest.mark.parametrize(
    ("url", "loopback"),
    [("localhost", True), ("127.0.0.2:1", True), ("[::1]:1", True), ("localhost.example.test", False)],
)
def test_loopback_is_recognised(url, loopback):
    assert resolve(url=url).is_loopback is loopback


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"url": "ftp://example.test"}, "MISSTEP_URL"),
        ({"url": "http://"}, "MISSTEP_URL"),
        ({"url": "http://example.test:port"}, "MISSTEP_URL"),
        ({"url": "http://example.test:70000"}, "MISSTEP_URL"),
        ({"url": "http://me:hunter2@example.test"}, "password"),
        ({"api_key": "hunter2\nmore"}, "MISSTEP_API_KEY"),
        ({"agent": "a" * 201}, "MISSTEP_AGENT_ID"),
    ],
)
def test_a_setting_that_can_never_work_is_refused_without_being_shown(settings, named):
    with pytest.raises(ValueError, match=named) as raised:
        Misstep(**settings)
    assert "hunter2" not in str(raised.value)
