from bakeoff.pipeline.driver import RULES, Pipeline

pipeline = Pipeline(workflow, config)


include: RULES / "run.smk"
include: RULES / "inputs.smk"
include: RULES / "episodes.smk"
include: RULES / "results.smk"
include: RULES / "publish.smk"


rule all:
    default_target: True
    input:
        "results/report.html",


rule dev:
    input:
        "results/dev/report.html",
