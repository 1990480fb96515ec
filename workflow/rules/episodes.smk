SHARD = "{condition}/{design}/{shard}-of-" + str(pipeline.config.shards)


rule run_design:
    input:
        PREPARED,
        rules.make_questions.output,
        pipeline.model_cards,
    output:
        multiext("{out}/shards/" + SHARD + "/", *pipeline.record_files),
    log:
        "{out}/logs/run_design/" + SHARD + ".log",
    params:
        pipeline.fingerprint("run/{condition}/{design}"),
    message:
        "Running {wildcards.design} under {wildcards.condition}, shard {wildcards.shard}"
    shell:
        pipeline.stage(
            "run_design out={wildcards.out} condition={wildcards.condition} design={wildcards.design} shard={wildcards.shard}",
            "run/{wildcards.condition}/{wildcards.design}",
        )


rule gather_records:
    input:
        pipeline.shard_files,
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
