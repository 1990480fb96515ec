"""For each kind of mishap: what happened, and what to change."""

# What happened, in words that hold for every harness; what to change in a study; and what to change elsewhere.
ADVICE = {
    "replay_mismatch": (
        "Tools gave other results or states on replay",
        "Make the tools repeatable, or declare them not deterministic or not replayable; replay.parquet has each case.",
        "Make the tools repeatable.",
    ),
    "unmetered": (
        "A model that is not metered was called, or none at all,",
        "The cost of such a design is not known, so any rival counts as cheaper: name each model in `models`, and call "
        "only those that its build is given.",
        "The cost of such a design is not known, so any rival counts as cheaper: fill in what it used.",
    ),
    "doubtful_failure": (
        "A failure that may have been the server's was scored as wrong",
        "An earlier bakeoff put it in the journal; docs/models.md says how to ask again.",
        "Its error does not say whose fault it was: run it again, or give it a `status` such as design_error.",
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
    "unclear_approval": (
        "The user's reply neither approved nor refused",
        "It did not approve. Have the turn or the persona say a plain yes or no.",
        "Have the user say a plain yes or no.",
    ),
    "step_limit": (
        "A limit on steps, turns or calls was reached",
        "Raise it (`error` in episodes.parquet names it), unless that is the limit that you will ship with.",
        "Raise it, unless that is the limit that you will ship with.",
    ),
    "timeout": (
        "The design ran out of time",
        "Find what hangs, or raise episode_timeout.",
        "Find what hangs, or allow more time.",
    ),
    "missing": (
        "The outcome is missing",
        "Run them.",
        "Run them, or add them as wrong where the design failed.",
    ),
    "call_as_text": (
        "A tool call came back as text, and so was not run,",
        "Have the server parse this model's tool calls, or set model.protocol to json_schema.",
        "Have the server parse this model's tool calls.",
    ),
    "unused_tools": (
        "The design had tools, and called no tool",
        "Its score is that of the model alone: change the prompt, or try a model that calls tools.",
        "Its score is that of the model alone: change the prompt, or try a model that calls tools.",
    ),
    "default_limit": (
        "A default limit, which the config does not set, ended the work",
        "Set the budget, model.context or episode_timeout that you will ship with.",
        "Set the limits that you will ship with.",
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
        "Look at what the design returned.",
    ),
    "budget_exhausted": (
        "A limit on tokens, calls, time or money was reached",
        "Raise budget.tokens or budget.calls, unless that is the limit that you will ship with.",
        "Raise it, unless that is the limit that you will ship with.",
    ),
    "context_overflow": (
        "The context overflowed",
        "Raise model.context, or shorten the tools' results.",
        "Give the model more context, or shorten the tools' results.",
    ),
    "model_error": (
        "The model or the agent failed",
        "See `failure` in model_calls.parquet and `error` in episodes.parquet, and try another model.protocol.",
        "See each error in the log, and run them again if the fault was the server's.",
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
