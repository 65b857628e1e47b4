import subprocess
import sys

import pytest

from misstep.infra.llm.choice import ModelChoice
from misstep.wire.errors import InvalidInput


def test_a_key_or_an_address_alone_names_no_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("MISSTEP_MODEL_BASE_URL", "http://127.0.0.1:1/v1")
    assert ModelChoice.from_environment() is None


def test_a_given_name_wins_over_the_environment_and_an_empty_one_means_none(monkeypatch):
    monkeypatch.setenv("MISSTEP_MODEL", " openai:llama3:8b ")
    assert ModelChoice.from_environment().model_name == "llama3:8b"
    assert ModelChoice.from_environment("google:gemini").name == "google:gemini"
    assert ModelChoice.from_environment("") is None


def test_the_address_applies_only_to_openai_models():
    assert ModelChoice("OpenAI:x", "http://localhost/v1").is_compatible_server
    assert not ModelChoice("anthropic:x", "http://localhost/v1").is_compatible_server


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("gpt-4o",), "provider:model"),
        (("openai:",), "provider:model"),
        (("openai:x", "localhost:8080"), "MISSTEP_MODEL_BASE_URL"),
        (("openai:x", "http://localhost:port"), "MISSTEP_MODEL_BASE_URL"),
    ],
)
def test_a_mistyped_choice_says_what_is_expected(arguments, words):
    with pytest.raises(InvalidInput, match=words):
        ModelChoice(*arguments)


def test_openais_models_load_without_the_tokenizer_that_only_the_test_tools_bring():
    code = "import sys; sys.modules['tiktoken'] = None; import pydantic_ai.models.openai, pydantic_ai.providers.openai"
    subprocess.run([sys.executable, "-c", code], check=True)
