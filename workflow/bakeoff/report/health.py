"""The verdict's sentences on how the scores came about: each with its count, and what to change."""

from collections.abc import Iterator, Sequence

from bakeoff.core import tables
from bakeoff.core.health import KINDS, SPOILING, is_alarming
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.results import ResultsFolder

# What happened, what to change in a study, and where the outcomes come from elsewhere.
_ADVICE = {
    "replay_mismatch": (
        "Tools gave other results or states on replay",
        "Make the tools repeatable, or declare them not deterministic or not replayable; replay.parquet has each case.",
        "Make the tools repeatable.",
    ),
    "unmetered": (
        "A model that is not metered was called, or none at all,",
        "The cost of such a design is not known, and it is ranked last: name each model in `models`, and call "
        "only those that its build is given.",
        "The cost of such a design is not known, and it is ranked last: fill in what it used.",
    ),
    "doubtful_failure": (
        "A failure that may have been the server's was scored as wrong",
        "An earlier bakeoff put it in the journal; docs/models.md says how to ask again.",
        "docs/models.md says how to ask again.",
    ),
    "ignored_setting": (
        "A setting did not take effect",
        "The episodes' findings name it. Set decoding in the design's `model`; docs/graphs.md has the rest.",
        "The episodes' findings name it.",
    ),
    "design_error": (
        "The design's own code failed after a reply",
        "The column `error` of episodes.parquet has the line: mend it, or have it handle such a reply.",
        "Mend it, or have it handle such a reply.",
    ),
    "unclear_answer": (
        "It was not clear where in its state the graph had put its answer",
        "Name that key, or `messages`, as the design's `output`.",
        "Name that key.",
    ),
    "open_question": (
        "The design stopped to ask the user, who had no more to say,",
        "Give those questions further `turns`, or a `persona`.",
        "Give the user more to say.",
    ),
    "step_limit": (
        "The graph reached its own limit on steps or calls",
        "Raise it (`error` in episodes.parquet names it), unless that is the limit that you will ship with.",
        "Raise it, unless that is the limit that you will ship with.",
    ),
    "missing": (
        "The outcome is missing",
        "Run them.",
        "Run them, or add them as wrong where the design failed.",
    ),
    "cut_short": ("A reply was cut short", "Raise model.max_output.", "Raise the limit on output tokens."),
    "no_extraction": (
        "No answer could be extracted from the reply",
        "Ask for the answer's form in the prompt, or change how it is extracted (docs/scoring.md).",
        "Ask for the answer's form in the prompt, or change how it is extracted.",
    ),
    "fallback": (
        "The design could not read its own plan or route, and fell back to a default",
        "Those scores are the fallback's: read the episodes' findings, and change the prompt or the model.",
        "Those scores are the fallback's: change the prompt or the model.",
    ),
    "faulty_plan": (
        "A plan had steps that could not run",
        "See plans.parquet, and change the planner's prompt, or raise its steps.",
        "Change the planner's prompt.",
    ),
    "no_answer": (
        "No answer was given",
        "Read the last replies; a model that thinks first may need a higher model.max_output.",
        "Read the last replies.",
    ),
    "budget_exhausted": (
        "The budget ran out",
        "Raise budget.tokens or budget.calls, unless that is the limit that you will ship with.",
        "Raise it, unless that is the limit that you will ship with.",
    ),
    "context_overflow": (
        "The context overflowed",
        "Raise model.context, or shorten the tools' results.",
        "Give the model more context, or shorten the tools' results.",
    ),
    "model_error": (
        "The model failed",
        "See `failure` in model_calls.parquet and `error` in episodes.parquet, and try another model.protocol.",
        "Run them again if the fault was the server's.",
    ),
    "user_cut_short": (
        "The simulated user was cut short",
        "Raise user_model.max_output.",
        "Raise its limit on output tokens.",
    ),
    "user_turns_exhausted": (
        "The conversation was stopped before the simulated user had finished",
        "Raise user_turns.",
        "Allow more turns.",
    ),
    "tokens_estimated": (
        "Tokens were estimated",
        "Those costs are approximate: have the server report its usage.",
        "Those costs are approximate: have the server report its usage.",
    ),
}


def meaning(kind: str) -> str:
    """Empty for a kind that a later bakeoff wrote."""
    return _ADVICE[kind][0] if kind in _ADVICE else ""


def _sentence(results: ResultsFolder, kind: str, rows: Sequence[Row]) -> str:
    happened, in_a_study, elsewhere = _ADVICE[kind]
    counts = [
        f"{row['episodes']:,} of {round(row['episodes'] / row['share']):,} episodes of {row['design']}" for row in rows
    ]
    return f"{happened} in {say.listed(counts, 12)}. {in_a_study if results.manifest.get('task') else elsewhere}"


def health_alarms(results: ResultsFolder) -> Iterator[str]:
    """Where spoiled episodes could change the pick, they are told however few they are."""
    spoiled = results.recommendation["doubt"] == "spoiled"
    for kind in KINDS:
        rows = sorted((row for row in results.health if row["kind"] == kind), key=lambda row: -row["share"])
        # A floor has no reply to read, and no setting to raise.
        rows = [row for row in rows if kind != "no_answer" or row["design"] not in results.manifest["floors"]]
        if told := [row for row in rows if is_alarming(kind, row["share"]) or (spoiled and kind in SPOILING)]:
            yield _sentence(results, kind, told)
    here = {(row["design"], row["kind"]) for row in results.health if is_alarming(row["kind"], row["share"])}
    elsewhere = {
        f"{row['kind']} ({say.place(row)})": None
        for row in results.rows(tables.HEALTH)
        if is_alarming(row["kind"], row["share"]) and (row["design"], row["kind"]) not in here
    }
    if elsewhere:
        yield f"Outside the verdict's own episodes, health.parquet also counts {say.listed(list(elsewhere), 4)}."


def doubt(results: ResultsFolder) -> tuple[str, str] | None:
    """Why the recommendation is not robust: in a clause for the headline, and in a sentence."""
    pick = results.recommendation
    design, other = pick["design"], pick["alternative"]
    if pick["doubt"] == "spoiled":
        met = {row["kind"] for row in results.health}
        what = "are missing" if met & set(SPOILING) <= {"missing"} else "the set-up spoiled"
        result = "no design would be established" if other == design else f"the choice would be {other}"
        return (
            f"the choice of {design} rests on episodes that {what}",
            f"Had they gone against {design}, {result}.",
        )
    return {
        "replay_mismatch": ("tools replayed differently", "The same episodes could score otherwise another time."),
        "unknown_cost": (f"the cost of {design} is not known", "It may cost far more than the others."),
    }.get(pick["doubt"])
