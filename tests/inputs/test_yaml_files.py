import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import parse_yaml
from bakeoff.study.folder import load_study

CONFIG = (
    "name: 灯台のしらべもの\nseed: 010\ntask: qa\nquestions:\n  path: q.csv\nmodel:\n  name: 3:30\ndesigns: [cot]\n"
)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(("encoding", "space"), [("utf-8-sig", " "), ("utf-16", "\xa0"), ("cp932", " ")])
def test_a_config_reads_as_it_was_typed(tmp_path, encoding, space):
    (tmp_path / "config.yaml").write_text(CONFIG.replace(" ", space), encoding=encoding, newline="\r\n")
    config = load_study(tmp_path).config
    assert (config.name, config.seed, config.model.name) == ("灯台のしらべもの", 10, "3:30")


@pytest.mark.parametrize(
    "model", ["{name: m, extra_body: hunter2}", "http://me:hunter2@host", "[{extra_body: hunter2}]"]
)
def test_a_misplaced_value_that_may_be_a_key_is_not_repeated(tmp_path, model):
    (tmp_path / "config.yaml").write_text(f"task: qa\nquestions: {{path: q.csv}}\ndesigns: [cot]\nmodel: {model}\n")
    with pytest.raises(BakeoffError, match="found a value of type") as raised:
        load_study(tmp_path)
    assert "hunter2" not in str(raised.value)


FAULTS = {
    "alias bomb": (BOMB, "past the limit"),
    "long alias": (f"a: &a {'x' * 20_000}\nb: &b [{'*a, ' * 30}]\nc: [{'*b, ' * 30}]", "10,000,000 characters"),
    "alias in itself": ("a: &a [*a]", "past the limit"),
    "deep": ("a: " + "[" * 5000, "past the limit"),
    "twice": ("a: 1\na: 2", 'line 2: .*"a" is given twice'),
    "tabs": ("a:\n\tb: 1", "line 2: .*not tabs"),
    "tag": ("a: !!bool perhaps", "not valid YAML"),
    "empty": ("", "found none"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_yaml_is_refused_with_its_cause(fault):
    text, message = FAULTS[fault]
    with pytest.raises(BakeoffError, match=f"config.yaml.*{message}"):
        parse_yaml(text, "config.yaml")
