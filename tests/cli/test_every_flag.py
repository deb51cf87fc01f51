"""Every flag, for every task: it changes what runs, or is refused, or a notice names it."""

from dataclasses import asdict, replace

import pytest
import support

from trainzoo import algorithms, catalog, tasks
from trainzoo.data.stores import digest_of
from trainzoo.engine import Placement
from trainzoo.errors import Refusal
from trainzoo.launch import planning
from trainzoo.launch.resolving import resolve
from trainzoo.settings import groups
from trainzoo.training.feed import Feed
from trainzoo.training.schedules import Schedule
from trainzoo.training.specs import engine_spec

# The loop and the launcher obey these, and know no task. Their own tests show it.
OF_NO_TASK = (groups.PlacementSettings, groups.ProgressSettings, groups.StartSettings)
OF_THE_LOOP = {"data_path", "output_dir", "workers", "print_freq", "fast_paths", "compile", "min_seconds"}
OF_THE_LOOP |= {"track"}
VALUES = {
    "val_path": "elsewhere",
    "holdout": "none",
    "tokenizer": "nowhere",
    "algorithm": "dpo",
    "opt": "rmsprop",
    "opt_betas": "0.8,0.9",
    "lr_scheduler": "constant",
    "precision": "bf16",
    "augment": "crop_flip",
    "auto_augment": "trivial",
    "image_size": 96,
    "scale": 3,
    "max_length": 12,
    "random_erase": 1,
    "encoding": "cp1252",
}
MODELS = {card.task: card for card in reversed(catalog.all_cards([support.ROOT]))}


def observed(card, given):
    """All that reaches the engine, and the notices."""
    run = resolve(card, "pytorch", {"device": "cpu", "workers": 0, **given})
    plan = planning.make_plan(run, planning.open_data(run))
    feed = Feed(plan, Placement(), None)
    schedule = Schedule(plan.settings, len(feed.splits["train"]))
    streams = (feed.training_batches(0, 1), feed.stream(feed.evaluation_requests("val", 0)))
    seen = [
        asdict(engine_spec(plan.settings, plan.network, len(plan.classes), Placement())),
        plan.pixel_caches,
    ]
    seen += [plan.settings.micro_batch, schedule.end, [schedule.lr(step) for step in range(schedule.length)]]
    seen[0]["config"]["image_size"] = seen[0]["config"]["max_length"] = None  # the batches must show these
    return [*seen, *(digest_of(*next(stream).values()) for stream in streams)], " ".join(plan.notices)


def other_value(spec):
    for candidate in (
        VALUES.get(spec.name),
        not spec.default if type(spec.default) is bool else None,
        0.37,
        7,
    ):
        try:
            if candidate is not None:
                return spec.parse(candidate)
        except ValueError:
            continue
    raise AssertionError(f"VALUES needs a value for {spec.name}")


def test_every_task_has_a_model():
    assert sorted(MODELS) == tasks.names()


QUICK = ("classification", "text_classification", "llm", "ocr")  # the others run with the slow tests


@pytest.mark.parametrize(
    "task", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MODELS]
)
def test_no_flag_is_silently_without_effect(task):
    card = MODELS[task]
    card = replace(card, sample={**card.sample, "batch_size": 4, "eval_batch_size": 4, "augment": "none"})
    plain, silent = observed(card, {})[0], []
    for name, spec in algorithms.all_settings().items():
        if spec.about and spec.group not in OF_NO_TASK and name not in OF_THE_LOOP:
            try:
                seen, said = observed(card, {name: other_value(spec)})
            except Refusal:
                continue
            if seen == plain and spec.flags[-1] not in said:
                silent.append(spec.flags[-1])
    assert silent == []


@pytest.mark.parametrize(
    ("given", "notice"),
    [
        ({"opt": "adamw", "momentum": 0.5}, "--momentum has no effect without --opt sgd or rmsprop."),
        (
            {"lr_gamma": 0.5, "lr_step_size": 2},
            "--lr-step-size, --lr-gamma have no effect without --lr-scheduler step.",
        ),
        ({"mode": "evaluate", "weights": "hf:some/net", "lr": 1.0}, "--lr has no effect without training."),
        ({"use_zero": True}, "--use-zero has no effect without several cards."),
    ],
)
def test_a_notice_says_what_a_flag_lacks(given, notice):
    run = resolve(catalog.find_card("lenet"), "pytorch", {"device": "cpu", **given}, dry=True)
    assert notice in run.notices


def test_a_recipe_in_steps_sees_its_samples_at_a_smaller_batch():
    given = {"device": "cpu", "data_path": "wiki", "batch_size": 16, "cards": 2}
    run = resolve(catalog.find_card("bert_base"), "pytorch", given, dry=True)
    assert (run.settings.total_steps, run.settings.warmup_steps) == (8_000_000, 80_000)
    assert any("1,000,000 steps of 256 samples become 8,000,000 steps of 32" in text for text in run.notices)
    kept = resolve(catalog.find_card("bert_base"), "pytorch", {**given, "total_steps": 50}, dry=True)
    assert kept.settings.total_steps == 50
