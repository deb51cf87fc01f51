from typing import Any

from trainzoo.tasks.llm import losses


def forward_loss(network: Any, batch: Any) -> Any:
    """A mixture of experts also trains on its router's loss, which is no part of its perplexity."""
    if not (getattr(network, "experts", None) and network.training):
        return losses.forward_loss(network, batch)
    (logprobs, balance), weights = network.routed(batch), batch["label_weight"].flatten()
    balance = balance * weights.sum()
    loss = network.experts.router_weight * balance - (logprobs * weights).sum()
    return loss, weights.sum(), {"router_loss": balance}
