"""Speech recognition: the text of a recording."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from trainzoo import values as v
from trainzoo.results.metrics import Metric
from trainzoo.settings import TextSettings, setting
from trainzoo.settings.declare import ACCURACY, SPEED
from trainzoo.settings.groups import OWN_DATA
from trainzoo.tasks.modalities import Tokenized
from trainzoo.tasks.spec import ARRAY, TaskSpec
from trainzoo.tasks.text_spec import GenerationSettings

FRAMES_A_SECOND = 100  # of the spectrogram


# fmt: off
@dataclass(frozen=True, repr=False, eq=False)
class SpeechSettings:
    """speech"""

    DEFAULTS: ClassVar[dict] = {"in_card": True, "affects": ACCURACY, "reads": True, "shapes_network": True}
    language: str | None = setting(None, v.text, "the code of the spoken language, such as de; else en")
    audio_window: int = setting(
        30, v.whole(1, 30), "the seconds that the network hears at a time; fewer are quicker", affects=SPEED)
    audio_column: str | None = setting(
        None, v.text, "of a table: its name, or its number from 1",
        in_card=False, shapes_network=False, needs=(OWN_DATA,))
# fmt: on


class Speech(Tokenized):
    throughput = "audio_seconds_per_second"

    def input_shape(self, settings: Any) -> list[int]:
        from trainzoo.data.audio import RATE

        return [settings.audio_window * RATE]

    def relative_size(self, settings: Any, recipe: Mapping[str, Any]) -> float:
        return settings.audio_window / recipe.get("audio_window", SpeechSettings.audio_window)

    def speed(self, count: int, seconds: float) -> dict[str, float]:
        return super().speed(count, seconds * FRAMES_A_SECOND)


TASK = TaskSpec(
    inputs={"mel": ARRAY, "decoder_tokens": ARRAY},
    metrics=(
        Metric("wer", "WER", "%", lower_is_better=True),
        Metric("cer", "CER", "%", lower_is_better=True),
    ),
    settings=(SpeechSettings, GenerationSettings, TextSettings),
    loss="token_cross_entropy",
    modality=Speech(counted="heard"),
    libraries=("text", "tokenizer", "soundfile>=0.12", "soxr>=0.3", "psutil>=5.8"),
    template="whisper",
)
