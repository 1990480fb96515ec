rule replay_tools:
    input:
        rules.gather_records.output,
        rules.make_questions.output,
        PREPARED,
    output:
        "{out}/replay.parquet",
    log:
        "{out}/logs/replay_tools.log",
    params:
        pipeline.fingerprint("replay"),
    message:
        "Replaying the tool calls"
    shell:
        pipeline.stage("replay_tools out={wildcards.out}", "replay")


rule score_answers:
    input:
        rules.gather_records.output,
        rules.replay_tools.output,
        rules.make_questions.output,
        PREPARED,
        pipeline.grading_cards,
    output:
        [f"{{out}}/{name}" for name in pipeline.score_files],
    log:
        "{out}/logs/score_answers.log",
    params:
        pipeline.fingerprint("score"),
    message:
        "Scoring"
    shell:
        pipeline.stage("score_answers out={wildcards.out}", "score")


rule analyse_scores:
    input:
        rules.gather_records.output,
        rules.replay_tools.output,
        rules.score_answers.output,
        rules.write_manifest.output,
    output:
        multiext("{out}/", *pipeline.analysis_files),
    log:
        "{out}/logs/analyse_scores.log",
    localrule: True
    params:
        pipeline.fingerprint("analyse"),
    message:
        "Analysing"
    shell:
        pipeline.stage("analyse_scores out={wildcards.out}", "analyse")


rule draw_figures:
    input:
        rules.write_manifest.output,
        rules.analyse_scores.output,
    output:
        directory("{out}/figures"),
    log:
        "{out}/logs/draw_figures.log",
    localrule: True
    params:
        pipeline.fingerprint("figures"),
    message:
        "Drawing the figures"
    shell:
        pipeline.stage("draw_figures out={wildcards.out}", "figures")


rule write_report:
    input:
        rules.write_manifest.output,
        rules.gather_records.output,
        rules.replay_tools.output,
        rules.score_answers.output,
        rules.analyse_scores.output,
        rules.draw_figures.output,
    output:
        multiext("{out}/", "report.html", "report.md", "verdict.json"),
    log:
        "{out}/logs/write_report.log",
    localrule: True
    params:
        pipeline.fingerprint("report"),
    message:
        "Writing the report"
    shell:
        pipeline.stage("write_report out={wildcards.out}", "report")


rule export_blueprints:
    input:
        "results/dev/plans.parquet",
        "results/dev/scores.parquet",
        rules.make_questions.output,
    output:
        "results/blueprints.jsonl",
    log:
        "results/logs/export_blueprints.log",
    localrule: True
    params:
        pipeline.fingerprint("blueprints"),
    message:
        "Exporting the dev split's plans"
    shell:
        pipeline.stage("export_blueprints", "blueprints")
