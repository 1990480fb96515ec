"""What each stage will import. It only saves time: a job imports for itself whatever is missing here."""

from collections.abc import Collection

from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.sources import module_name
from bakeoff.study.versions import is_shipped


def imports_of(hashes: Fingerprints, stages: Collection[str]) -> dict[str, list[str]]:
    """Never a user's code, which each job must load for itself."""
    setup, task = hashes.setup, hashes.study.plugin
    designs = [entry.plugin for entry in setup.entries.values()]
    running = [file for plugin in designs for file in plugin.files()] + setup.running_code.files
    own_design = ["langchain.agents", "langgraph.prebuilt"] if any(not plugin.built_in for plugin in designs) else []
    of_task = [module_name(task.file)] if task.built_in else []
    modules = {
        "read_corpus": of_task,
        "build_index": ["bm25s"],
        "check_model": [*of_task, "httpcore", "bakeoff.gateway.cards"],
        "run_design": [
            *("httpcore", "bakeoff.pipeline.shard", *own_design),
            *(module_name(file) for file in dict.fromkeys(running) if is_shipped(file)),
        ],
        "take_look": ["bakeoff.pipeline.looks"],
        "replay_tools": ["bakeoff.episodes.replay"],
        "score_answers": ["bakeoff.audit.scoring"],
        "analyse_scores": ["bakeoff.analysis.tables"],
        "draw_figures": ["bakeoff.report.figures", "matplotlib.backends.backend_svg"],
        "write_report": ["bakeoff.report.page"],
    }
    # The jobs of a wave are not known until a look has asked for them.
    coming = {*stages, *["run_design"] * ("take_look" in stages)}
    return {stage: names for stage, names in modules.items() if stage in coming}
