from pathlib import Path

import pytest
import support
from llm.chats import ON_THE_PATH, python_with_peft


def found_by(once, script):
    """The folder in which it saves its tiny models, with what it printed in found.json."""

    def make(folder):
        done = support.run([python_with_peft(), Path(__file__).with_name(script), folder], env=ON_THE_PATH)
        (folder / "found.json").write_text(done.stdout.splitlines()[-1])

    return once(script, make)


@pytest.fixture
def compared(once):
    return found_by(once, "against_transformers.py")


@pytest.fixture
def mixtures(once):
    return found_by(once, "against_mixtures.py")
