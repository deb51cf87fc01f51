"""`trainzoo new`: a model's folder, or another framework in one, from a template."""

from __future__ import annotations

import keyword
import re
from pathlib import Path
from string import Template

from trainzoo import catalog, zoo
from trainzoo.card import CARD_FILE, Card, read_card
from trainzoo.errors import Refusal
from trainzoo.settings import TASKS
from trainzoo.workflows.model_files import model_files, write_files

TEMPLATES = Path(__file__).parent / "templates"
SAME_NETWORK = {"attributes": "classification"}
# A text model starts as a copy of one of the zoo's, which is a card and a few lines.
TEXT_MODELS = {
    "masked_language_model": "bert_base",
    "language_model": "gpt2",
    "text_classification": "bert_glue",
    "question_answering": "bert_squad",
}
_OF_THE_ORIGINAL = re.compile(r"^(aliases|benchmark_name|parameters|published):.*\n(  .*\n)*", re.MULTILINE)


def _folder_for(target: str) -> Path:
    """A relative target lies in the checkout when the command runs there, else in the current folder."""
    clone, here, path = zoo.checkout(), Path.cwd().resolve(), Path(target).expanduser()
    inside = (
        clone and clone in (here, *here.parents) and path.parts[:1] in [(domain,) for domain in zoo.DOMAINS]
    )
    folder = ((clone if clone and inside else here) / path).resolve()
    if len(folder.parts) < 4 or folder.parts[-3] not in zoo.DOMAINS:
        raise Refusal(f"`{target}` must end in cv/<area>/<model>, such as cv/classification/my_net.")
    for part in folder.parts[-2:]:
        if not part.isidentifier() or keyword.iskeyword(part):
            raise Refusal(
                f"`{part}` must be importable in Python: letters, digits and _, and no digit first."
            )
    return folder


def _check_name_is_free(folder: Path) -> None:
    for card in catalog.all_cards({*zoo.roots(), folder.parents[2]}):
        if card.folder != folder and folder.name.lower() in (
            name.lower() for name in (card.name, *card.aliases)
        ):
            raise Refusal(f"The name `{folder.name}` belongs to {card.folder}. Choose another.")


def _template(task: str, name: str, framework: str) -> dict[str, str]:
    """Each file's text, by its place in the model's folder."""
    model_py = f"{framework}/model.py"
    if task in TEXT_MODELS:
        source = catalog.find_card(TEXT_MODELS[task]).folder
        card = _OF_THE_ORIGINAL.sub("", (source / CARD_FILE).read_text())
        return {
            CARD_FILE: re.sub(r"(?m)^title: .*", f'title: "{name}"', card),
            model_py: (source / model_py).read_text(),
        }
    shared = {path.name: path.read_text() for path in (TEMPLATES / task).glob("*.py")}
    card = Template((TEMPLATES / task / CARD_FILE).read_text()).substitute(name=f'"{name}"')
    return {
        CARD_FILE: card,
        model_py: (TEMPLATES / SAME_NETWORK.get(task, task) / model_py).read_text(),
        **shared,
    }


def new_model(target: str, framework: str) -> Card:
    folder = _folder_for(target)
    _check_name_is_free(folder)
    model_py = folder / framework / "model.py"
    if model_py.exists():
        raise Refusal(f"{model_py} exists already, and is left as it is.")
    task = read_card(folder).task if (folder / CARD_FILE).exists() else folder.parent.name
    if task not in TASKS:
        raise Refusal(f"There is no template for `{task}`. The areas with one are: {', '.join(TASKS)}.")
    template = _template(task, folder.name, framework)
    written = {folder / place: text for place, text in template.items() if not (folder / place).exists()}
    write_files(written)
    card = read_card(folder)
    # What exists may have been edited, and only `make index` may rewrite it.
    write_files({path: text for path, text in model_files(card).items() if not path.exists()})
    return card
