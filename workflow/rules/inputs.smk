rule read_corpus:
    input:
        pipeline.on_plan,
    output:
        "results/corpus.parquet",
    log:
        "results/logs/read_corpus.log",
    localrule: True
    params:
        pipeline.fingerprints.corpus,
    message:
        "Reading the corpus"
    shell:
        "{pipeline.command} {log} read_corpus"


rule build_index:
    input:
        rules.read_corpus.output,
    output:
        "results/index.parquet",
    log:
        "results/logs/build_index.log",
    localrule: True
    params:
        pipeline.fingerprints.corpus,
    message:
        "Building the search index"
    shell:
        "{pipeline.command} {log} build_index"


rule make_questions:
    input:
        rules.read_corpus.output,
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
        rules.read_corpus.output,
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
        rules.read_corpus.output,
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
