"""The weights that a run starts from: those that were asked for, or else those that its recipe needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainzoo.card import PRETRAINED, ModelCard
from trainzoo.errors import Refusal
from trainzoo.launch import calls
from trainzoo.settings import SYNTHETIC, Settings
from trainzoo.training.plan import Network
from trainzoo.zoo import PORTED

if TYPE_CHECKING:
    from trainzoo.checkpoints.imported import ImportedWeights

WAY_OUT = "--no-pretrained starts from random weights."
# With another value for one of these options, a network shares no tensor's shape with the card's weights.
WIDTHS = ("vocab_size", "hidden_size", "dim", "width", "backbone_width")
_FREEZING = {"lora_rank": "--lora-rank", "freeze": "--freeze"}


@dataclass(frozen=True)
class Start:
    source: str | None = None
    file: Path | None = None  # a dry run has none
    weights: ImportedWeights | None = None  # a dry run has them if they are on this machine
    is_default: bool = False
    notices: list[str] = field(default_factory=list)


def _pretrained(owner: ModelCard, network: Network, framework: str, dry: bool) -> str:
    if name := network.library_name:
        if framework != "pytorch" and not name.startswith(PORTED):
            raise Refusal(f"Name the pretrained weights for --model {name} with --weights.")
        name = name.rpartition(":")[2]
        if dry:  # only timm knows which of a network's repositories is its default
            return f"hf:timm/{name}"
        function = "trainzoo.frameworks.pytorch.network:pretrained_source"
        return calls.call("pytorch", function, {"name": name}, purposes=["architecture"])
    if owner.pretrained is None:
        why = f" {owner.no_pretrained}" if owner.no_pretrained else ""
        raise Refusal(f"{owner.name} has no pretrained weights.{why} Name some with --weights.")
    return owner.pretrained


def _fetched(source: str, dry: bool) -> Start:
    """All that a dry run does otherwise: it downloads nothing."""
    from trainzoo.checkpoints.sources import load_weights, locate_weights, weights_at_hand

    if dry:
        return Start(source, None, weights_at_hand(source))
    file = locate_weights(source)
    return Start(source, file, load_weights(file))


def _why_none_fit(owner: ModelCard, network: Network, asked: Mapping[str, Any]) -> str | None:
    if not (network.library_name or owner.starts_from or owner.pretrained):
        return f"{owner.name} has no pretrained weights"
    for name in WIDTHS:
        if (value := asked["options"].get(name)) not in (None, owner.options.get(name)):
            return f"The pretrained weights do not fit --set {name}={value}"
    return None


def _default(
    card: ModelCard, owner: ModelCard, network: Network, asked: Mapping[str, Any], framework: str, dry: bool
) -> Start:
    """The built-in sample and synthetic data need no download, and so get no weights."""
    freezing = next((flag for name, flag in _FREEZING.items() if asked.get(name)), None)
    trains, data = asked.get("mode", Settings.mode).startswith("train"), asked.get("data_path")
    if not (card.starts_from or freezing) or not trains or data == SYNTHETIC:
        return Start()
    if data is None or asked.get("pretrained") is False:
        frozen = f"{freezing} freezes random weights, since the run has neither --pretrained nor --weights."
        return Start(notices=[frozen] if freezing else [])
    if why := _why_none_fit(owner, network, asked):
        if freezing:
            raise Refusal(f"{why}, so {freezing} would freeze random ones. Pass --weights. {WAY_OUT}")
        return Start(notices=[f"{why}, so the run starts from random ones."])
    needs = freezing or "The recipe"
    if asked.get("tokenizer"):
        raise Refusal(
            f"{needs} needs pretrained weights, and {owner.name}'s have a tokenizer of their own. Pass the "
            f"--weights that go with --tokenizer, or --pretrained if {owner.name}'s do. {WAY_OUT}"
        )
    try:
        is_named = owner.starts_from not in (None, PRETRAINED)
        source = str(owner.starts_from) if is_named else _pretrained(owner, network, framework, dry)
        start = _fetched(source, dry)
    except Refusal as error:
        raise Refusal(f"{needs} needs pretrained weights. {error} {WAY_OUT}") from error
    notice = f"{needs} needs pretrained weights, so the run starts from {start.source}. {WAY_OUT}"
    return replace(start, is_default=True, notices=[notice])


def choose_start(
    card: ModelCard, owner: ModelCard, network: Network, asked: Mapping[str, Any], framework: str, dry: bool
) -> Start:
    """`owner` describes the network. A resumed run has made its choice."""
    if asked.get("weights"):
        return _fetched(asked["weights"], dry)
    if asked.get("finetune") and asked.get("pretrained") is False and not asked.get("resume"):
        raise Refusal(
            "--finetune starts from pretrained weights, which --no-pretrained forbids. Leave one out."
        )
    if asked.get("pretrained") or asked.get("finetune"):
        return _fetched(_pretrained(owner, network, framework, dry), dry)
    return Start() if asked.get("resume") else _default(card, owner, network, asked, framework, dry)
