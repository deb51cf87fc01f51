from pathlib import Path

import pytest
import support
from llm.chats import ON_THE_PATH, python_with_peft


@pytest.fixture
def compared(once):
    """Tiny models as transformers saves them, and how ours differ."""

    def make(folder):
        script = Path(__file__).with_name("against_transformers.py")
        done = support.run([python_with_peft(), script, folder], env=ON_THE_PATH)
        (folder / "found.json").write_text(done.stdout.splitlines()[-1])

    return once("llm", make)
