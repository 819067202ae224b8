"""Everything that one fit starts from, passed whole."""

from typing import Any, NamedTuple

from neolink.graph import Graph
from neolink.runtime.runner import Runner
from neolink.suggest.evaluation.splits import Split
from neolink.suggest.features.attributes_and_context import Content
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.model_config import ModelConfig


class TrainingTask(NamedTuple):
    graph: Graph
    content: Content
    config: ModelConfig
    estimator: Any  # the user's, or None for the network
    seed: int

    def prepare(self, split: Split, runner: Runner) -> PreparedGraph:
        visible = split.visible
        return PreparedGraph(visible.links, visible.rules, self.content, self.config, runner)
