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
        pipeline.fingerprints.replay,
    message:
        "Replaying the tool calls"
    shell:
        "{pipeline.command} {log} replay_tools out={wildcards.out}"


rule score_answers:
    input:
        rules.gather_records.output,
        rules.replay_tools.output,
        rules.make_questions.output,
        PREPARED,
    output:
        [f"{{out}}/{name}" for name in pipeline.score_files],
    log:
        "{out}/logs/score_answers.log",
    params:
        pipeline.fingerprints.score,
    message:
        "Scoring"
    shell:
        "{pipeline.command} {log} score_answers out={wildcards.out}"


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
        pipeline.fingerprints.analyse,
    message:
        "Analysing"
    shell:
        "{pipeline.command} {log} analyse_scores out={wildcards.out}"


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
        pipeline.fingerprints.figures,
    message:
        "Drawing the figures"
    shell:
        "{pipeline.command} {log} draw_figures out={wildcards.out}"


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
        pipeline.fingerprints.report,
    message:
        "Writing the report"
    shell:
        "{pipeline.command} {log} write_report out={wildcards.out}"


rule export_blueprints:
    input:
        "results/dev/plans.parquet",
        "results/dev/scores.parquet",
    output:
        "results/blueprints.jsonl",
    log:
        "results/logs/export_blueprints.log",
    localrule: True
    params:
        pipeline.fingerprints.score,
    message:
        "Exporting the plans of correct dev episodes"
    shell:
        "{pipeline.command} {log} export_blueprints"
