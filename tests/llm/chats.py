"""What the tests of chats share."""

import json

from support import ROOT

from trainzoo import tasks
from trainzoo.checkpoints.chat import joined, parted
from trainzoo.data.requirements import Requirements
from trainzoo.data.sources import open_dataset
from trainzoo.launch.environments import framework_environment
from trainzoo.tasks.llm import sample
from trainzoo.tasks.llm.samples import sequences_of, stretches
from trainzoo.tasks.llm.template import ChatTemplate

ON_THE_PATH = {"PYTHONPATH": f"{ROOT}/common:{ROOT}/tests"}
FACTS = {"What is the mayor of Tarnuk?": "It is Ben Stone.", "Tell me the export of Zembla.": "It is paper."}


def python_with_peft():
    return framework_environment("pytorch", "cpu", ["text", "peft"]).prepare()


def user(text):
    return {"role": "user", "content": text}


def bot(text, **more):
    return {"role": "assistant", "content": text, **more}


USER, BOT = user("Hi\n你好"), bot("Hello.")
SYSTEM = {"role": "system", "content": "Be kind."}
ASKED = "<|im_start|>user\nHi\n你好<|im_end|>\n<|im_start|>assistant\n"
ANSWERED = f"{ASKED}«Hello.<|im_end|>»"


def with_template(template):
    return joined(parted(sample.tokenizer())[0], {"chat_template": template, "eos_token": sample.END})


def read(
    tmp_path,
    records,
    template=sample.TEMPLATE,
    max_length=400,
    name="data.jsonl",
    tokenizer=None,
    train=False,
    **settings,
):
    path = tmp_path / name
    if records is not None:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    requirements = Requirements(
        tasks.task("llm"), None, tokenizer or with_template(template), max_length, 0, settings
    )
    return open_dataset(str(path), need_train=train, requirements=requirements)


def sequences(split):
    return [side for index in range(len(split)) for side in sequences_of(split, index)]


def marked(dataset, split="val"):
    """Each sequence's text, with the trained tokens in guillemets."""
    tokenizer = ChatTemplate(dataset.tokenizer).tokenizer.native
    return [
        "".join(f"«{text}»" if trained else text for text, trained in stretches(sequence, tokenizer))
        for sequence in sequences(getattr(dataset, split))
    ]
