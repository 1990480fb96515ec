"""A finished episode as rows of the record tables, and keeping it whole in the journal."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NotRequired, TypedDict, cast

from bakeoff.core.files import hash_value
from bakeoff.core.secrets import scrub_error
from bakeoff.core.tables import Row
from bakeoff.episodes.design import Job
from bakeoff.episodes.ledger import Assignment, Ledger
from bakeoff.gateway.gateway import USER, SentMessage
from bakeoff.gateway.journal import Journal, this_run
from bakeoff.migrations.episodes import earlier_seconds, replayable_was_the_default, upgrade
from bakeoff.provenance.setup import ran_with
from bakeoff.tools.calling import REPEAT, Effects, find_current_record


class Finished(TypedDict):
    """The journal stores these fields by name. All but the last two are named after their tables."""

    episodes: list[Row]
    model_calls: list[Row]
    tool_calls: list[Row]
    plans: list[Row]
    turns: list[Row]
    requests: list[Row]
    graph: dict[str, Any]
    timed_out_after: NotRequired[float]
    """Under a higher `episode_timeout`, the episode runs again."""


def _is_real(kept: Mapping[str, Any]) -> bool:
    """Whether running it again might repeat an effect."""
    unsafe = (False, True) if replayable_was_the_default(kept) else (False,)
    return any(turn.get("replayable") in unsafe for turn in kept["turns"]) or any(
        call["origin"] == "recorded" for call in kept["tool_calls"]
    )


class KeptEpisodes:
    """The episodes of one design that the journal holds whole."""

    def __init__(self, job: Job) -> None:
        setup, design, gateway = job.setup, job.entry.design, job.gateway
        self._journal, self._files = job.journal, setup.files.of_design(design)
        self._afresh = setup.config.approve == REPEAT
        settings = setup.condition(job.condition, None) | gateway.default_settings
        self._ran_with = ran_with(
            setup.design(design.name, job.condition),
            setup.tools,
            settings,
            setup.study.extended.protocol(),
            *gateway.several_settings,
        )
        self.user = [setup.user, gateway.connections[USER].card.digest] if USER in gateway.connections else None
        self._question_fields = ["text", "turns", "persona"]
        # A fix to a question's gold or labels undoes no episode, unless the environment may have read them.
        if setup.study.has_environment:
            labels = ["gold", "type", "language", "item_id"]
            self._question_fields += ["data", *filter(setup.running_code.mentions, labels)]
        self.code = hash_value([self._ran_with, self._files.contents()])
        """A hash of all that can make an episode slower or faster, beside its calls."""

    def find(self, episode: Assignment) -> tuple[str, Finished | None]:
        """With the key that it has, or is to be kept under."""
        asked = {name: value for name, value in asdict(episode.question).items() if name in self._question_fields}
        user = self.user if episode.question.persona else None
        key = hash_value([episode.key, "finished", [self._ran_with, user], asked, episode.seed])
        key, kept = find_current_record(self._journal, key, self._files, _is_real)
        return key, cast(Finished, upgrade(kept)) if kept else None

    def effects(self, key: str, episode: Assignment) -> Effects:
        return Effects(self._journal, key, episode.question_id, self._files, self._afresh)

    def keep(self, key: str, finished: Finished) -> None:
        self._journal.put(key, finished["episodes"][0]["question_id"], {**finished, **self._files.mark})


def finish(ledger: Ledger, status: str, journal: Journal, graph: dict[str, Any], stamp: Row, code: str) -> Finished:
    """`code` is that of `KeptEpisodes`."""
    key = ledger.episode.key._asdict()
    calls: list[Row] = []
    plans, findings = [], []
    for row in ledger.rows:
        if "plan" in row:
            plans.append({**key, "step": len(calls) - 1, **row["plan"]})
        elif "finding" in row:
            findings.append(row["finding"])
        elif row:
            calls.append({**key, "step": len(calls), **row})
    model_calls = [call for call in calls if "tool" not in call]
    sent = {call["step"]: call.pop("sent") for call in model_calls}
    tool_calls = [call for call in calls if "tool" in call]
    episode = {
        **key,
        "status": status,
        "answer": ledger.turns[-1]["answer"] if status == "answered" else "",
        "tokens_in": sum(call["tokens_in"] for call in model_calls),
        "tokens_out": sum(call["tokens_out"] for call in model_calls),
        "tokens": ledger.tokens,
        "model_calls": len(model_calls),
        "tool_calls": len(tool_calls),
        "distractor_calls": sum(call["origin"] == "distractor" for call in tool_calls),
        **_time(ledger, journal, code),
        "tokens_estimated": any(call["tokens_estimated"] for call in model_calls),
        "findings": findings + ledger.findings,
        "error": ledger.error and scrub_error(ledger.error),
        "stderr": ledger.stderr and scrub_error(ledger.stderr),
    }
    question = ledger.episode.question
    # One turn without an environment holds nothing that the other tables do not.
    turns = ledger.turns if ledger.environment or question.turns or question.persona else []
    return Finished(
        episodes=[episode | stamp],
        model_calls=model_calls,
        tool_calls=tool_calls,
        plans=plans,
        turns=[key | turn for turn in turns],
        requests=request_rows(key, sent),
        graph=graph,
    )


def _time(ledger: Ledger, journal: Journal, code: str) -> Row:
    """The seconds of the first run of this code through these very calls, and the runs in which they were taken."""
    seconds = ledger.root.clock
    if ledger.owner.abandoned:
        return {"seconds": seconds, "timed_in": this_run()}
    calls = [call.get("journal_key") or call["result_hash"] for call in ledger.calls]
    key = hash_value([ledger.episode.key, "seconds with the design's own", calls])
    if not (stored := journal.get(key)):
        seconds = earlier_seconds(journal.get, ledger.episode.key, calls, seconds)
    if stored and stored["code"] == code:
        seconds = float(stored["seconds"])
    else:
        journal.put(key, ledger.episode.question_id, {"seconds": seconds, "code": code})
    return {"seconds": seconds, "timed_in": journal.runs([key, *calls])}


def request_rows(key: Row, sent: Mapping[int, list[SentMessage]]) -> list[Row]:
    """`sent` is by step. Each call goes on from the first of those that share the most leading messages with it."""
    # A trie: a message, after the prefix that a step was the first to send, gives the step that first sent both.
    first_sent_by: dict[tuple[int | None, int, SentMessage], int] = {}
    rows = []
    for step, messages in sorted(sent.items()):
        after, kept, owner = None, 0, None
        for place, message in enumerate(messages):
            owner = first_sent_by.setdefault((owner, place, message), step)
            if owner != step:
                after, kept = owner, place + 1
        # Half a surrogate pair goes into no table.
        added = [{"role": role, "text": text.encode("utf-8", "replace").decode()} for role, text in messages[kept:]]
        rows.append({**key, "step": step, "after": after, "kept": kept, "added": added})
    return rows
