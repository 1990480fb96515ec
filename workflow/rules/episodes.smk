SHARD = "{condition}/{design}/{shard}-of-" + str(pipeline.config.shards)

# Calls that a server runs together slow each other. So where time decides, no job runs beside another design's.
if "stopwatch" not in workflow.global_resources:
    workflow.register_resource("stopwatch", 1)


rule run_design:
    input:
        PREPARED,
        rules.make_questions.output,
        pipeline.model_cards,
    output:
        multiext("{out}/shards/" + SHARD + "/", *pipeline.record_files),
    log:
        "{out}/logs/run_design/" + SHARD + ".log",
    wildcard_constraints:
        out=r"results|results/dev|results/waves/(dev|\d+-\d+)",
    priority: pipeline.turn
    resources:
        stopwatch=int(pipeline.timed),
    params:
        pipeline.fingerprint("run/{condition}/{design}"),
    message:
        "Running {wildcards.design} under {wildcards.condition}, shard {wildcards.shard}"
    shell:
        pipeline.stage(
            "run_design out={wildcards.out} condition={wildcards.condition} design={wildcards.design} shard={wildcards.shard}",
            "run/{wildcards.condition}/{wildcards.design}",
        )


checkpoint take_look:
    input:
        PREPARED,
        rules.make_questions.output,
        pipeline.model_cards,
        pipeline.shards.of_look,
    output:
        multiext("results/looks/{look}/", "look.json", "outcomes.parquet"),
    log:
        "results/logs/take_look/{look}.log",
    localrule: True
    params:
        pipeline.fingerprint("look"),
    message:
        "Taking look {wildcards.look}"
    shell:
        pipeline.stage("take_look look={wildcards.look}", "look", inputs="")


rule gather_records:
    input:
        pipeline.shards.of_study,
    output:
        multiext("{out}/", *pipeline.record_files, "graphs.json"),
    log:
        "{out}/logs/gather_records.log",
    localrule: True
    params:
        pipeline.fingerprint("gather"),
    message:
        "Gathering the episodes"
    shell:
        pipeline.stage("gather_records out={wildcards.out}", "gather", inputs="")
