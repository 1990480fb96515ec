rule build_dataset:
    input:
        "results/report.html",
    output:
        directory("results/dataset"),
    log:
        "results/logs/build_dataset.log",
    localrule: True
    params:
        pipeline.fingerprint("dataset"),
    message:
        "Building the dataset"
    shell:
        pipeline.stage("build_dataset", "dataset")


# It has no output, so it runs whenever it is asked for.
rule publish:
    input:
        rules.build_dataset.output,
    log:
        "results/logs/publish.log",
    localrule: True
    message:
        "Publishing"
    shell:
        pipeline.stage("upload_dataset")
