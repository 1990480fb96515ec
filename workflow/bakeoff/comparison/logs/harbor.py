"""Harbor's jobs: a folder with `TRIAL/result.json` for each episode.

Its agents write their conversations in the Agent Trajectory Interchange Format.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from bakeoff.comparison.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    Message,
    Source,
    choose,
    conversation,
    distinguishing_settings,
    documents_in,
    identity_of,
    last_reply,
    peek,
    share,
)
from bakeoff.inputs.text import MOST_BYTES

_OWN_FILES = ("config.json", "job.log", "lock.json")


def _is_trial(result: Any) -> bool:
    keys = result.keys() if isinstance(result, dict) else set()
    return "task_name" in keys and bool(keys & {"verifier_result", "exception_info", "agent_info"})


def _is_job(result: Any) -> bool:
    return isinstance(result, dict) and {"n_total_trials", "stats"} <= result.keys()


def job_of(path: Path) -> Path | None:
    """The job that this is a trial of, a trial's result, or a file of settings."""
    member = path.absolute().parent if path.name == "result.json" else path.absolute()
    # A trial that was stopped has its settings and no result.
    is_member = member.name in _OWN_FILES or any((member / name).is_file() for name in ("result.json", "config.json"))
    return member.parent if is_member and _is_job(peek(member.parent / "result.json")) else None


def _trajectories(trials: Sequence[Path]) -> tuple[dict[Path, list[Message]], list[str]]:
    """The conversation in each trial's folder, and warnings. No score depends on them, so none is refused."""
    patterns = ("agent/trajectory.json", "steps/*/agent/trajectory.json")
    files = [(trial, file) for trial in trials for each in patterns for file in sorted(trial.glob(each))]
    conversations: dict[Path, list[Message]] = {trial: [] for trial in trials}
    if sum(file.stat().st_size for _, file in files if file.is_file()) > MOST_BYTES:
        return conversations, [f"its trajectories are over the limit of {MOST_BYTES / 1e6:,.0f} MB, and are left out"]
    broken = 0
    for trial, file in files:
        try:
            conversations[trial] += conversation(message for step in peek(file)["steps"] for message in _chat(step))
        except (KeyError, TypeError, AttributeError):
            broken += 1
    return conversations, [f"{broken} of its trajectories cannot be read, and are left out"] if broken else []


def _chat(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    calls = [
        {"id": call.get("tool_call_id"), "name": call.get("function_name"), "arguments": call.get("arguments")}
        for call in step.get("tool_calls") or ()
    ]
    role = "assistant" if step["source"] == "agent" else step["source"]
    yield {"role": role, "content": step.get("message"), "tool_calls": calls, "usage": step.get("metrics")}
    for result in (step.get("observation") or {}).get("results") or ():
        # A terminal's screen answers all of a step's calls at once, and names none.
        call = result.get("source_call_id") or (calls[-1]["id"] if calls else None)
        yield {"role": "tool", "content": result.get("content"), "id": call, "name": "observation"}


FORMAT = "Harbor"

Trial = dict[str, Any]

_MISHAPS = {
    "AgentTimeoutError": "budget_exhausted",
    "NonZeroAgentExitCodeError": "model_error",
    "AgentSafetyRefusalError": "model_error",
    "ContentPolicyViolationError": "model_error",
    "ContextWindowExceededError": "context_overflow",
    "ContextLengthExceededError": "context_overflow",
    "OutputTokenExceededError": "cut_short",
    "OutputLengthExceededError": "cut_short",
}
"""The agent's own failures, by the type of exception."""
_INFRASTRUCTURE = re.compile(
    "Api|API|RateLimit|Authentication|ModelNotFound|InternalServer|ServiceUnavailable|Network|^Timeout$"
    "|Environment|Sandbox|AgentSetup|Healthcheck|Cancelled"
)
"""After these, the verifier may still give 0 for work that never took place."""


def recognises(source: Source) -> bool:
    if not source.path.is_dir():
        return len(source.documents) == 1 and (_is_trial(source.first) or _is_job(source.first))
    own = peek(source.path / "result.json")
    return _is_trial(own) or _is_job(own) or any(_is_trial(peek(file)) for file in source.path.glob("*/result.json"))


def read(source: Source, choice: Choice) -> list[Log]:
    folder = source.path if source.path.is_dir() else source.path.parent
    own = peek(folder / "result.json") if source.path.is_dir() else source.first
    job = own if _is_job(own) else {}
    trials: list[tuple[Path | None, Trial]] = (
        [(folder, own)]
        if _is_trial(own)
        else [(file.parent, trial) for file, trial in documents_in(folder, "*/result.json").items() if _is_trial(trial)]
    )
    if source.only:
        trials = [
            (at, trial) for at, trial in trials if at and source.only & {at.resolve(), at.resolve() / "result.json"}
        ]
    trials = trials or [(None, trial) for trial in job.get("trial_results") or ()]
    trials.sort(key=lambda pair: pair[1].get("started_at") or "")
    found = {key for _, trial in trials for key in _rewards(trial)}
    if not found and any(trial.get("exception_info") for _, trial in trials):
        # A design whose every episode failed must not drop out of the comparison unseen.
        found = {choice.metric or "reward"}
    metric = choose(source.path, "metric", found, choice.metric, ["reward"])
    conversations, warnings = _trajectories([place for place, _ in trials if place])
    if (planned := job.get("n_total_trials") or 0) > len(trials):
        warnings.append(f"the job has results for {len(trials)} of the {planned} episodes that were planned")

    sources = Counter(name for name, _ in {(trial["task_name"], trial.get("source")) for _, trial in trials})
    agents: dict[tuple[str, str], dict[str, list[tuple[Trial, LoggedEpisode]]]] = defaultdict(lambda: defaultdict(list))
    repeats: Counter[Any] = Counter()
    for place, trial in trials:
        name = trial["task_name"] if sources[trial["task_name"]] == 1 else f"{trial['source']}/{trial['task_name']}"
        agent, setup = _agent(trial), identity_of([_config(trial).get(k) for k in ("kwargs", "skills", "mcp_servers")])
        where = f"{place or source.path}, task {name}"
        episode = _episode(
            trial, name, repeats[agent, setup, name], metric, conversations[place] if place else (), where
        )
        repeats[agent, setup, name] += 1
        agents[agent][setup].append((trial, episode))

    logs: list[Log] = []
    several = sum(map(len, agents.values())) > 1
    path = folder if source.path.name == "result.json" else source.path
    for (agent_name, model), setups in sorted(agents.items()):
        groups = [group for _, group in sorted(setups.items())]
        words = distinguishing_settings([_config(group[0][0]).get("kwargs") or {} for group in groups])
        for group, settings in zip(groups, words, strict=True):
            design = {"agent": agent_name, "model": model, "settings": settings}
            log = Log(
                FORMAT,
                path,
                metric,
                [episode for _, episode in group],
                design={key: value for key, value in design.items() if value and several},
                run=str(job.get("id") or ""),
                other_metrics=sorted(found - {metric}),
                stated=_stated(job, [trial for trial, _ in group], metric, found) if len(groups) == 1 else None,
                warnings=[] if logs else [f"{path.absolute().name}: {each}" for each in warnings],
                times=[trial.get("started_at") for trial, _ in group],
                model=model,
                partial=planned > len(trials),
                dataset=", ".join(sorted({str(trial["source"]) for trial, _ in group if trial.get("source")})),
            )
            logs.append(log)
    return logs


def _config(trial: Trial) -> dict[str, Any]:
    return (trial.get("config") or {}).get("agent") or {}


def _agent(trial: Trial) -> tuple[str, str]:
    info, config = trial.get("agent_info") or {}, _config(trial)
    model = config.get("model_name") or (info.get("model_info") or {}).get("name")
    return info.get("name") or config.get("name") or "", model or ""


def _rewards(trial: Trial) -> dict[str, Any]:
    verdict = trial.get("verifier_result") or {}
    rewards = verdict.get("rewards") or {"reward": verdict.get("reward")}
    return {key: value for key, value in rewards.items() if value is not None}


def _stated(job: dict[str, Any], trials: Sequence[Trial], metric: str, found: set[str]) -> float | None:
    """Harbor gives a mean for each agent, model and data set."""
    info = trials[0].get("agent_info") or {}
    agent = "__".join(filter(None, [info.get("name"), (info.get("model_info") or {}).get("name")]))
    total = 0.0
    for source, count in Counter(trial.get("source") or "adhoc" for trial in trials).items():
        stats = ((job.get("stats") or {}).get("evals") or {}).get(f"{agent}__{source}") or {}
        means = [each.get("mean" if len(found) == 1 else metric) for each in stats.get("metrics") or ()]
        if len(means := [mean for mean in means if mean is not None]) != 1:
            return None
        total += means[0] * count
    return total / len(trials)


def _episode(
    trial: Trial, name: str, repeat: int, metric: str, messages: Sequence[Message], where: str
) -> LoggedEpisode:
    steps = trial.get("step_results") or []
    raised = [part["exception_info"] for part in [trial, *steps] if part.get("exception_info")]
    mishaps = [_MISHAPS[kind] for each in raised if (kind := each.get("exception_type")) in _MISHAPS]
    reward = _rewards(trial).get(metric)
    # Installing an agent fails with the same exception as running it.
    never_ran = bool(trial.get("agent_setup")) and not (trial.get("agent_execution") or steps)
    missing = any(map(_voids, raised)) or (reward is None and (never_ran or not mishaps))
    errors = [f"{each.get('exception_type')}: {each.get('exception_message') or ''}".strip(": ") for each in raised]
    used = [trial["agent_result"]] if trial.get("agent_result") else [s.get("agent_result") or {} for s in steps]
    tokens_in, tokens_out, money = (
        sum(each.get(key) or 0 for each in used) or None for key in ("n_input_tokens", "n_output_tokens", "cost_usd")
    )
    return LoggedEpisode(
        question_id=name,
        score=None if missing else share(reward or 0, where),
        repeat=repeat,
        error="; ".join(errors) or (f"the verifier gave no {metric}" if missing else None),
        identity=trial.get("task_checksum"),
        answer=last_reply(messages),
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        money=money,
        seconds=_seconds([part.get("agent_execution") for part in steps or [trial]]),
        mishaps=[] if missing else list(dict.fromkeys(mishaps)),
        messages=messages,
    )


def _voids(exception: dict[str, Any]) -> bool:
    """Newer versions say themselves whether the reward holds."""
    valid = (exception.get("policy") or {}).get("has_valid_reward")
    return bool(_INFRASTRUCTURE.search(exception.get("exception_type") or "")) if valid is None else not valid


def _seconds(spans: Sequence[Any]) -> float | None:
    if not all(span and span.get("started_at") and span.get("finished_at") for span in spans):
        return None
    time = datetime.fromisoformat
    return sum((time(span["finished_at"]) - time(span["started_at"])).total_seconds() for span in spans)
