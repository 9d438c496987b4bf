"""GAMA is not at hand to compile the model, so these keep out what its compiler refuses or warns of."""

import re
from importlib import resources

import pytest

SOURCE = (resources.files("wayfolk.export") / "wayfolk.gaml").read_text("utf-8")
CODE = re.sub(r'(?s)"[^"]*"|/\*.*?\*/|//[^\n]*', lambda found: '""' * (found[0][0] == '"'), SOURCE)
BUILT_IN_ACTIONS = {"connect", "send", "goto", "die"}
# Each form's pattern, and an example of it.
FORMS = {
    "a call without brackets": (r"\bdo \w+\s*;", "do die;"),
    "arguments as facets": (r"\bdo \w+\s+\w+:", "do goto target: goal;"),
    "a list where an argument is a map": (r"\bdo \w+\((?:[^;]*[,:] )?\[\][,)]", 'do report("", []);'),
    "create with": (r"\bcreate [^;{]*\bwith:", "create line from: lines with: [a::1];"),
    "an action without arguments": (
        r"(?m)^\t(?!reflex|aspect)\w+ \w+\s*(\(\s*\))?\s*\{",
        "\taction alight {",
    ),
    "a function in braces": (r"->\s*\{", "int stamp -> {1};"),
    "set, let or arg": (r"(?m)^\s*(set|let|arg) ", "set a <- 1;"),
    "a first facet that is named": (r"\b(remove|add|put|create|ask|do) \w+:", "remove index: 0 from: legs;"),
    "a name in quotes": (r'\b(display|experiment) "', 'display "" {'),
    "an experiment's type": (r"\bexperiment [^{]*\b(type|mode):", "experiment town type: gui {"),
}


@pytest.mark.parametrize("form", FORMS)
def test_model_has_no_form_that_a_release_refuses_or_warns_of(form):
    pattern, example = FORMS[form]
    assert re.search(pattern, example)
    assert not re.search(pattern, CODE)


def without_brackets(text):
    while (shorter := re.sub(r"\([^(){}\[\]]*\)|\[[^(){}\[\]]*\]|\{[^(){}\[\]]*\}", "_", text)) != text:
        text = shorter
    return text


def test_brackets_match():
    assert not re.search(r"[(){}\[\]]", without_brackets(CODE))


def test_each_action_is_called_with_as_many_arguments_as_it_takes():
    def commas(pattern):
        return {(name, without_brackets(inside).count(",")) for name, inside in re.findall(pattern, CODE)}

    called = {call for call in commas(r"\bdo (\w+)\((.*)\);") if call[0] not in BUILT_IN_ACTIONS}
    assert called == commas(r"\baction (\w+) \((.*)\) \{")
