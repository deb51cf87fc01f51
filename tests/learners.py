"""Building an algorithm's networks in a framework's environment, without a run around them."""

from dataclasses import asdict, replace

from trainzoo import algorithms
from trainzoo.algorithms.learner import Learner
from trainzoo.engine import MODEL
from trainzoo.settings import Settings

REFERENCE = "reference/"


def llm_learner(framework, spec, name, **changes):
    """With the algorithm's own settings at their defaults."""
    algorithm = algorithms.algorithm(name)
    own = {key: value for group in algorithm.settings for key, value in asdict(group()).items()}
    settings = Settings.from_json({"model": "llama", "framework": framework, **own, **changes})
    spec = replace(spec, frozen=dict.fromkeys(algorithm.frozen))
    return Learner(algorithm, settings, {MODEL: (spec, settings.lr)})
