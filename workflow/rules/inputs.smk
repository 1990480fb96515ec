for number, (step, file) in enumerate(pipeline.prepared.items()):

    rule:
        name:
            step
        input:
            list(pipeline.prepared.values())[:number],
        output:
            file,
        log:
            f"results/logs/{step}.log",
        localrule: True
        params:
            step=step,
            fingerprint=pipeline.fingerprints.tables,
        message:
            f"Making {file}"
        shell:
            "{pipeline.command} {log} prepare_table step={params.step}"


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
        pipeline.fingerprints.questions,
    message:
        "Making the questions"
    shell:
        "{pipeline.command} {log} make_questions"


rule check_model:
    output:
        "results/models/{condition}.json",
    log:
        "results/logs/check_model/{condition}.log",
    params:
        lambda wildcards: pipeline.fingerprints.model(wildcards.condition),
    message:
        "Checking the model of {wildcards.condition}"
    shell:
        "{pipeline.command} {log} check_model condition={wildcards.condition}"


rule check_protocol:
    input:
        rules.make_questions.output,
        pipeline.model_cards,
    output:
        "results/protocol.json",
    log:
        "results/logs/check_protocol.log",
    priority: 1
    localrule: True
    params:
        pipeline.fingerprints.protocol,
    message:
        "Checking the protocol against the preregistration"
    shell:
        "{pipeline.command} {log} check_protocol"


rule write_manifest:
    input:
        pipeline.protocol_check,
        rules.make_questions.output,
        pipeline.model_cards,
    output:
        "{out}/manifest.json",
    log:
        "{out}/logs/write_manifest.log",
    localrule: True
    params:
        pipeline.fingerprints.manifest,
    message:
        "Hashing the inputs"
    shell:
        "{pipeline.command} {log} write_manifest out={wildcards.out}"
