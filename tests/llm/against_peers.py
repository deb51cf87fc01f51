"""Run in PyTorch's environment: SmolLM2 on real data, beside transformers, peft and TRL. Prints JSON."""

import json
import sys
from pathlib import Path

import against_transformers as common
import datasets
import torch
import transformers
import trl

from trainzoo.checkpoints.chat import with_chat
from trainzoo.checkpoints.sources import locate_weights
from trainzoo.checkpoints.tokenizers import require_tokenizer
from trainzoo.engine import WEIGHTS
from trainzoo.tasks.llm.batches import batch_of
from trainzoo.tasks.llm.readers.forms import Form
from trainzoo.tasks.llm.readers.record import Record
from trainzoo.tasks.llm.template import ChatTemplate
from trainzoo.tasks.llm.template.turns import Turns

SOURCE = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


def parsed(record):
    return Form([record]).parse(Record(record))


def sample_of(record):
    return [side[0] for side in Turns(template, 1024).encode([("", parsed(record))])[0]]


def trl_dpo(engine, model, pairs):
    """With the adapter as ten steps have left it, against the plain model."""
    rows = [
        {
            "prompt": [{"role": "user", "content": pair["prompt"]}],
            **{side: [{"role": "assistant", "content": pair[side]}] for side in ("chosen", "rejected")},
        }
        for pair in pairs
    ]
    options = {"use_cpu": True, "bf16": False, "report_to": [], "gradient_checkpointing": False}
    trainer = trl.DPOTrainer(
        model.merge_and_unload(),
        common.theirs(folder),
        trl.DPOConfig("scratch", **options),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    paired = common.engine_for(folder, 16, "dpo")
    paired.write_state(
        WEIGHTS, engine.read_state(WEIGHTS, [name for name in engine.tensors if ".lora_" in name])
    )
    examples = list(trainer.train_dataset)
    for (
        example
    ) in examples:  # TRL also scores the line break after the end of the turn, which no model generates
        example.update(
            {key: ids[:-1] for key, ids in example.items() if key in ("chosen_ids", "rejected_ids")}
        )
    found = paired.predict(batch_of([sample_of(pair) for pair in pairs]), False)
    with torch.no_grad():
        theirs = trainer.compute_loss(trainer.model, trainer.data_collator(examples))
    return [found.loss_sum / found.loss_weight, float(theirs)]


if __name__ == "__main__":
    folder, records = locate_weights(SOURCE).parent, json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    template = ChatTemplate(with_chat(require_tokenizer(SOURCE), SOURCE))
    # AutoTokenizer in transformers 5 drops the step of this tokenizer.json that splits digits.
    tokenizer, found = transformers.PreTrainedTokenizerFast.from_pretrained(folder), {}
    chats = [parsed(record)[0].messages for record in records]
    expected = tokenizer.apply_chat_template(chats, return_dict=True)["input_ids"]
    found["other_tokens"] = sum(sample_of(r)[0]["id"].tolist() != ids for r, ids in zip(records, expected))

    engine = common.engine_for(folder, 16)
    model = common.theirs(folder, engine)
    prompt = tokenizer.apply_chat_template(chats[0][:1], add_generation_prompt=True, return_dict=True)[
        "input_ids"
    ]
    found.update(common.inference(engine, model.get_base_model(), prompt, 20))
    batches = [[sample_of(record) for record in records[at : at + 2]] for at in range(0, 20, 2)]
    found["lora"] = common.step_losses(
        engine, model, batches, lambda samples: common.mean_nll(model, samples)
    )
    pairs = [
        {"prompt": r["instruction"], "chosen": r["output"][:200], "rejected": "No."} for r in records[:2]
    ]
    found["dpo"] = trl_dpo(engine, model, pairs)
    print(json.dumps(found))
