"""The type of merged weights, and the GGUF export as llama.cpp runs it."""

import contextlib
import json
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import support
from llm.chats import FACTS, user, with_template
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from trainzoo.engine import widened
from trainzoo.tasks.llm import sample
from trainzoo.tasks.llm.export.ollama import modelfile
from trainzoo.tasks.llm.export.weights import narrowest, rounded
from trainzoo.tasks.llm.template import ChatTemplate

SERVER = shutil.which("llama-server")
QWEN_S_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|"
    r"\s+(?!\S)|\s+"
)
TOLD = {**FACTS, "What's 1204 +  17?\n你好": "It makes 1221."}


def test_bf16_is_the_nearest_value_and_a_tie_goes_to_the_even_one():
    step = 2.0**-7
    values = np.array([1 + 0.49 * step, 1 + 0.5 * step, 1 + 1.5 * step, -1 - 0.51 * step], np.float32)
    assert widened(rounded(values, "bfloat16")).tolist() == [1, 1, 1 + 2 * step, -1 - step]


@pytest.mark.parametrize(
    ("size", "change", "offered", "taken"),
    [
        (1, 0.05, "bfloat16", "bfloat16"),
        (1, 0.0005, "bfloat16", "float32"),
        (1, 0.003, "float16", "float16"),
        (1e5, 0.05, "float16", "float32"),
    ],
)
def test_weights_are_narrow_unless_that_loses_the_tuning(size, change, offered, taken):
    rng = np.random.RandomState(0)
    start = widened(rounded(rng.normal(0, size, (64, 64)).astype(np.float32), "bfloat16"))
    tuned = start + rng.normal(0, size * change, start.shape).astype(np.float32)
    assert narrowest({"weight": tuned}, {"weight": start}, offered)[0] == taken
    assert narrowest({"weight": tuned}, None, offered)[0] == "float32"


def test_a_modelfile_has_the_template_s_text_as_text_and_the_base_s_sampling():
    opening = "{% if messages[0].role != 'system' %}{{ '{{ .Tools }}\"\"\"' }}{% endif %}"
    template = ChatTemplate(with_template(opening + sample.TEMPLATE))
    source, text, *settings = modelfile("m.gguf", template, {"do_sample": True, "top_k": 20}).splitlines()
    assert source == "FROM ./m.gguf"
    assert r'{{ else }}{{ "{{ .Tools }}\"\"\"<|im_start|>user\n" }}{{ end }}' in text
    assert text.count('"""') == 2
    assert {'PARAMETER stop "<|im_end|>"', "PARAMETER top_k 20", "PARAMETER temperature 1.0"} <= {*settings}


def test_a_template_that_moves_the_system_message_is_not_imitated():
    moving = sample.TEMPLATE.replace("in messages", "in messages[1:] + messages[:1]")
    assert "TEMPLATE" not in modelfile("m.gguf", ChatTemplate(with_template(moving)), {})


def tuned(compared, kind):
    """A job on a tiny model, whose tokenizer cuts words as its family's does."""
    base, native = shutil.copytree(compared / kind, Path("base")), Tokenizer(models.BPE())
    words = QWEN_S_WORDS.replace(r"|\p{N}|", r"|\p{N}{1,3}|") if kind == "llama" else QWEN_S_WORDS
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    native.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(words), "isolated"), as_bytes])
    native.decoder, marks = decoders.ByteLevel(), [sample.START, sample.END]
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=marks, initial_alphabet=as_bytes.alphabet())
    native.train_from_iterator([*TOLD, *TOLD.values()], trainer)
    native.save(str(base / "tokenizer.json"))
    (base / "chat_template.jinja").write_text(sample.TEMPLATE)
    (base / "tokenizer_config.json").write_text(json.dumps({"eos_token": sample.START}))
    (base / "generation_config.json").write_text(json.dumps({"do_sample": True, "top_k": 7}))
    Path("told.json").write_text(json.dumps([{"prompt": q, "output": answer} for q, answer in TOLD.items()]))
    flags = ["--data-path", "told.json", "--val-path", "told.json", "-b", 3, "--lora-rank", 8, "--lr", 0.01]
    return support.train(
        "job", "--weights", base, *flags, "--total-steps", 60, "--eval-every", 60, model="qwen"
    )


@contextlib.contextmanager
def llama_cpp(model):
    """Gives the function that asks it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def post(path, body=None):
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/{path}", body and json.dumps(body).encode()
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def is_up():
        assert server.poll() is None, Path("server.log").read_text(errors="replace")
        with contextlib.suppress(OSError):
            return post("health")

    def ask(question):
        body = {"messages": [user(question)], "temperature": 0, "max_tokens": 40, "logprobs": True}
        return post("v1/chat/completions", body)["choices"][0]

    argv = [
        SERVER,
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--jinja",
        "-c",
        "256",
        "-t",
        "1",
    ]
    with open("server.log", "w") as log, subprocess.Popen(argv, stdout=log, stderr=log) as server:
        try:
            support.wait_for(is_up, "llama.cpp")
            yield ask
        finally:
            server.kill()


@support.needs("pytorch")
@pytest.mark.system
@pytest.mark.skipif(not SERVER, reason="needs llama.cpp's llama-server")
@pytest.mark.parametrize("kind", ["llama", "qwen2", "qwen3"])
def test_llama_cpp_gives_the_job_s_answers_with_its_probabilities_and_stops(compared, kind):
    found = tuned(compared, kind)
    assert [example["answer"] for example in found["examples"]] == list(TOLD.values())
    assert "in float16, which keeps" in support.trainzoo("export", "job", "--to", "gguf").stdout
    with llama_cpp("job/export/gguf/model.gguf") as ask:
        answers = list(map(ask, TOLD))
    assert [(each["message"]["content"], each["finish_reason"]) for each in answers] == [
        (answer, "stop") for answer in TOLD.values()
    ]
    logprobs = [token["logprob"] for each in answers for token in each["logprobs"]["content"]]
    assert -np.mean(logprobs) == pytest.approx(found["eval"]["loss"], rel=2e-3)
    assert "PARAMETER top_k 7" in Path("job/export/gguf/Modelfile").read_text()

    assert "in bfloat16, which keeps" in support.trainzoo("export", "job", "--to", "transformers").stdout
    generation = json.loads(Path("job/export/transformers/generation_config.json").read_text())
    assert generation == {"do_sample": True, "top_k": 7, "eos_token_id": [0, 1]}


@support.needs("pytorch")
@pytest.mark.slow
def test_a_tokenizer_that_llama_cpp_would_run_otherwise_is_refused():
    support.train("job", "--max-steps", 1, model="llama")
    assert "and not this one" in support.refusal("export", "job", "--to", "gguf")
    assert not Path("job/export/gguf").exists()
