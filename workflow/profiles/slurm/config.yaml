# snakemake --profile workflow/profiles/slurm
#
# With `model.url`, all jobs share that server, and need no GPU. Without it, each job that calls the model
# starts an Ollama on its own node: uncomment the `gpu` lines. Small rules run where Snakemake runs.
executor: slurm
jobs: 8
local-cores: 2
latency-wait: 60

# On a cluster without accounting (no sacct), add:
# slurm-status-command: squeue

default-resources:
  # slurm_account: my-account
  # slurm_partition: my-partition
  runtime: 30 # minutes
  mem_mb: 4000

set-resources:
  check_model:
    runtime: 60 # the first check downloads the model
    mem_mb: 8000
    # gpu: 1
  run_design:
    runtime: 240 # a job that runs out of time loses nothing: submit again
    mem_mb: 16000
    cpus_per_task: 2
    # gpu: 1
  replay_tools:
    runtime: 30
    mem_mb: 4000
  score_answers:
    runtime: 120
    mem_mb: 4000 # for a judge without a `url`, as much as run_design
    # gpu: 1
