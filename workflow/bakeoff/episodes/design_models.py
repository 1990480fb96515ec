"""The models of one design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bakeoff.episodes.connection import Connection


@dataclass(frozen=True)
class DesignModels:
    default: Connection
    roles: Mapping[str, Connection] = field(default_factory=dict)
    """By the name of a node."""
    named: Mapping[str, Connection] = field(default_factory=dict)
    """For a `build` with the parameter `models`."""

    def for_nodes(self, nodes: Sequence[str]) -> Connection:
        """`nodes` lead from the design's graph to the call, through any graphs inside it. The innermost role wins."""
        return next((self.roles[node] for node in reversed(nodes) if node in self.roles), self.default)
