import re

import pytest

from misstep.judging.rules.files import load_rules, parse_rules, rules_as_toml, rules_in_force
from misstep.judging.rules.rule import Rule
from misstep.wire.errors import InvalidInput

FILE = """
[[rule]]
text = "be POLITE"
binding = ['never say "idiot"', 'never say "fool"']
required = true

[[rule]]
text = "Never use emojis."
binding = false

[[rule]]
text = "Never use links."
"""


def test_a_file_binds_the_instructions_rules_and_adds_its_own(tmp_path):
    (path := tmp_path / "rules.toml").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    rules = rules_in_force("Be polite. Never use emojis. Be brief.", load_rules(path))
    assert [(rule.text, rule.binding, rule.required) for rule in rules] == [
        ("Be polite.", 'never say "idiot"; never say "fool"', True),
        ("Never use emojis.", None, False),
        ("Be brief.", None, False),
        ("Never use links.", "never say links", False),
    ]


def test_rules_that_are_written_read_back():
    rules = [*parse_rules(FILE, "-"), Rule(id="x-2", text='Say "é"\n  - twice \\', step="Tone", enabled=False)]
    assert parse_rules(rules_as_toml(rules), "-") == rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "r.toml holds no rules"),
        ("[[rule", "r.toml is not valid TOML"),
        ('text = "A"', '"text" is not in a rule'),
        ('[[rule]]\nbinding = "never call a"', 'r.toml, rule 1: "text" is missing'),
        ('[[rule]]\ntext = "A"\nbindng = "x"', 'rule 1 ("A"): there is no key "bindng"; the nearest is "binding"'),
        ('[[rule]]\ntext = "A"\nbinding = "never cal a"', 'rule 1 ("A"): In the binding `never cal a`, column 7'),
        ('[[rule]]\ntext = "A"\nrequired = "perhaps"', '"required": Input should be a valid boolean'),
        ('rules = ["Be kind", "be kind."]', "rule 2: an earlier rule has these words"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        parse_rules(text, "r.toml")
