# `out` is results/ for the whole study, and results/dev/ for the `dev` target.
wildcard_constraints:
    out="results|results/dev",
    condition=pipeline.name_pattern,
    design=pipeline.name_pattern,
    card=r"[\w.-]+",
    shard=r"\d+",
    look=r"\d+",


onstart:
    pipeline.on_start()


onsuccess:
    pipeline.on_success()


onerror:
    pipeline.on_error()
