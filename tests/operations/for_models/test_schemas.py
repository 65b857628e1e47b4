from misstep.operations.automations import create_automation
from misstep.operations.for_models.schemas import either, properties_of


def test_each_object_of_a_union_keeps_its_own_fields():
    choices = properties_of(create_automation)["action"]["anyOf"]
    required = {one["properties"]["type"]["enum"][0]: one.get("required") for one in choices}
    assert required == {"notify": None, "run_judge": ["judge"], "add_to_suite": ["suite"]}


def test_choices_of_words_become_one_list():
    choices = [{"type": "string", "enum": ["a", "b"], "default": "a"}, {"type": "string", "enum": ["b", "c"]}]
    assert either(choices) == {"type": "string", "enum": ["a", "b", "c"]}
