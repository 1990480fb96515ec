import pytest
import yaml

from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import validate
from bakeoff.study.analysis_plan import AnalysisPlan


def plan_of(*hypotheses):
    return {"hypotheses": [{"name": text, "all": yaml.safe_load(f"[{text}]")} for text in hypotheses]}


HELD = {
    "{above: 0.1}": True,
    "{above: 0.2}": False,
    "{at_least: 0.2, at_most: 0.7}": True,
    "{below: 0.7}": False,
    "{designs: [a, b], at_least: 0.6}": True,
    "{designs: [retrieval], above: 0}": False,
    "{designs: [a, b], spread: true, at_most: 0.1}": True,
    "{designs: [a, b], spread: true, below: 0.1}": False,
    "{difference: [a, c], at_least: 0.5}": True,
    "{difference: [c, a], above: 0}": False,
    "{measure: tokens, ratio: [c, a], at_least: 3}": True,
    "{measure: tokens, ratio: [a, c], at_least: 1}": False,
    "{measure: tokens, ratio: [a, retrieval], at_least: 1}": None,
    "{order: [c, b, a]}": True,
    "{order: [c, a, b]}": False,
    "{measure: tokens, order: [a, b]}": False,
    "{highest: a}": True,
    "{highest: b}": False,
    "{lowest: c}": True,
    "{lowest: retrieval}": True,
    "{highest: a, designs: [a]}": None,
    "{highest: a, where: {type: easy}}": False,
    "{by: type, lowest: hard}": True,
    "{by: type, highest: hard}": False,
    "{by: type, highest: absent}": None,
    "{by: status, highest: answered}": None,
    "{where: {type: hard}, difference: [a, b], at_least: 0.2}": True,
    "{where: {correct: false}, at_most: 0}": True,
    "{where: {type: absent}, above: 0}": None,
    "{measure: no_tool, at_least: 0.25, at_most: 0.25}": True,
    "{significant_pairs: true, at_least: 2, at_most: 2}": True,
    "{significant_pairs: true, designs: [a, b], above: 0}": False,
    "{better: [a, c]}": True,
    "{better: [c, a]}": False,
    "{better: [a, b]}": False,
    "{measure: grounded, better: [a, c]}": None,
    "{equivalent: [b, a]}": True,
    "{equivalent: [a, c]}": False,
    "{condition: down, designs: [a], at_most: 0}": True,
    "{measure: invented, below: 1}": None,
    "{highest: a}, {highest: b}": False,
    "{highest: a}, {measure: invented, below: 1}": None,
    "{highest: b}, {measure: invented, below: 1}": False,
}


def test_every_form_holds_fails_or_is_undecided_as_the_data_say(episodes, analysed):
    columns = {"type": ["easy"] * 20 + ["hard"] * 20, "tool_calls": [0, 1, 1, 1] * 10, "status": "answered"}
    designs = {"retrieval": (0, 0), "a": (28, 100), "b": (24, 100), "c": (8, 300)}
    frames = [episodes(d, [q < n for q in range(40)], tokens=cost, **columns) for d, (n, cost) in designs.items()]
    elsewhere = [episodes("a", [0] * 40, condition="down"), episodes("c", [1] * 40, split="dev")]
    table = analysed(*frames, *elsewhere, plan=plan_of(*HELD) | {"margin": 0.3})["hypotheses"]
    assert dict(table.select("name", "held").rows()) == HELD
    assert table.filter(name="{order: [c, b, a]}")["evidence"].to_list() == [["correct: c 0.2, b 0.6, a 0.7"]]


def test_the_dev_split_decides_no_hypothesis(episodes, analysed):
    assert analysed(episodes("a", [1], split="dev"), plan=plan_of("{above: 0}"))["hypotheses"].is_empty()


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("{measure: tokens}", "give a bound"),
        ("{highest: a, above: 0}", "takes no bound"),
        ("{highest: a, lowest: b}", "cannot stand in one check"),
        ("{by: type, above: 0}", "goes with highest or lowest"),
        ("{better: [a, b], where: {type: pair}}", "takes no `where`"),
        ("{measure: tokens, better: [a, b]}", "tokens gets none"),
        ("{order: [a, b, a]}", "names a design twice"),
        ("{order: [a, b], designs: [c]}", "takes no `designs`"),
        ("{abov: 0}", 'did you mean "above"'),
    ],
)
def test_a_check_that_could_never_be_decided_is_refused(check, message):
    with pytest.raises(BakeoffError, match=message):
        validate(AnalysisPlan, plan_of(check), "preregistration.md")
