"""What an Ollama runs on: the cores of a Slurm job, and a GPU that the model may not fit."""

import os
from pathlib import Path


def slurm_threads() -> int | None:
    """Ollama counts the machine's cores, not the job's, and more threads than cores slow it many times over."""
    if "SLURM_JOB_ID" not in os.environ:
        return None
    import psutil

    granted = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    # The affinity alone would not do: a cluster need not confine a job to the cores that it was granted.
    limits = [*map(int, filter(str.isdecimal, granted)), psutil.cpu_count(logical=False)]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min(filter(None, limits), default=None)


def has_gpu() -> bool:
    """Under Slurm, whether the job was given one."""
    if "SLURM_JOB_ID" in os.environ:
        return any(os.environ.get(name) for name in ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"))
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd"))


def describe_placement(on_cpu: float, gpu_here: bool) -> str | None:
    """`on_cpu` is the share of the model's memory."""
    if on_cpu <= 0:
        return None
    if on_cpu < 1:
        return (
            f"{max(on_cpu, 0.01):.0%} of the model fell back to the CPU, which makes it slow; "
            "lower model.context or model.slots until it fits the GPU"
        )
    if gpu_here:
        return "the model fell back to the CPU although there is a GPU; Ollama's log in results/logs/ says why"
    return "the model runs on the CPU"
