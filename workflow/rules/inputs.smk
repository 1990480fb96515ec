for number, (step, file) in enumerate(pipeline.prepared.items()):

    rule:
        name:
            step
        input:
            pipeline.on_plan,
            list(pipeline.prepared.values())[:number],
        output:
            file,
        log:
            f"results/logs/{step}.log",
        localrule: True
        params:
            step=step,
            fingerprint=pipeline.fingerprint("tables"),
        message:
            f"Making {file}"
        shell:
            pipeline.stage("prepare_table step={params.step}", "tables")


PREPARED = list(pipeline.prepared.values())


rule make_questions:
    input:
        pipeline.on_plan,
        PREPARED,
    output:
        "results/questions.parquet",
    log:
        "results/logs/make_questions.log",
    localrule: True
    params:
        pipeline.fingerprint("questions"),
    message:
        "Making the questions"
    shell:
        pipeline.stage("make_questions", "questions")


rule check_model:
    input:
        pipeline.on_plan,
    output:
        "results/models/{card}.json",
    log:
        "results/logs/check_model/{card}.log",
    # Before any shard, or the designs of one model would be done before those of another began.
    priority: pipeline.config.shards + 1
    params:
        pipeline.fingerprint("model/{card}"),
    message:
        "Checking the model {wildcards.card}"
    shell:
        pipeline.stage("check_model card={wildcards.card}", "model/{wildcards.card}")


rule check_protocol:
    input:
        rules.make_questions.output,
        pipeline.model_cards,
        pipeline.grading_cards,
    output:
        "results/protocol.json",
    log:
        "results/logs/check_protocol.log",
    priority: pipeline.config.shards + 1
    localrule: True
    params:
        pipeline.fingerprint("protocol"),
    message:
        "Checking the protocol against the preregistration"
    shell:
        pipeline.stage("check_protocol", "protocol")


rule write_manifest:
    input:
        pipeline.protocol_check,
        pipeline.shards.last_look,
        rules.make_questions.output,
        pipeline.model_cards,
        pipeline.grading_cards,
    output:
        "{out}/manifest.json",
    log:
        "{out}/logs/write_manifest.log",
    localrule: True
    params:
        pipeline.fingerprint("manifest"),
    message:
        "Hashing the inputs"
    shell:
        pipeline.stage("write_manifest out={wildcards.out}", "manifest")
