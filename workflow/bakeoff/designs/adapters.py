"""Choosing the adapter for an entry of `designs`. Each takes long to import, so a job imports only its own."""

from contextlib import AbstractContextManager, nullcontext

from bakeoff.episodes.design import Adapter, Job


def adapter_for(job: Job) -> AbstractContextManager[Adapter]:
    if job.entry.design.as_shipped:
        from bakeoff.designs.shipped.adapter import open_adapter

        return open_adapter(job)
    from bakeoff.designs.graph.adapter import GraphAdapter

    return nullcontext(GraphAdapter(job))
