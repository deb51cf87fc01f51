from __future__ import annotations

import functools
from typing import Any

from trainzoo.tasks import inspection
from trainzoo.tasks.llm.samples import sequences_of, stretches
from trainzoo.tasks.llm.template import ChatTemplate


class Inspector(inspection.Inspector):
    def text(self, split: Any, index: int) -> str:
        """What is trained on stands between << and >>."""
        sides = (stretches(sequence, self._tokenizer) for sequence in sequences_of(split, index))
        marked = ("".join(f"<<{text}>>" if trained else text for text, trained in own) for own in sides)
        return "(rated bad) " * bool(split.labels[index]) + " | ".join(marked)

    @functools.cached_property
    def _tokenizer(self) -> Any:
        return ChatTemplate(self.dataset.tokenizer).tokenizer.native
