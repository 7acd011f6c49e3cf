"""The table that maps the labels of every signal to the three purposes. docs/usage.md shows it."""

from collections.abc import Mapping
from typing import NamedTuple

from fastcrawl._model.signals import Source
from fastcrawl._signals.statements import Purpose, Signal, Statement, quotable

Preferences = Mapping[str, bool]
"""For each label that a signal states, whether it allows that use."""

TRAINING_CRAWLERS = (
    "GPTBot",
    "ClaudeBot",
    "anthropic-ai",
    "Google-Extended",
    "Applebot-Extended",
    "Meta-ExternalAgent",
    "CCBot",
    "Bytespider",
    "cohere-training-data-crawler",
)
"""The robots.txt names of crawlers that collect training data. No search or user-triggered bot is here."""


class Meaning(NamedTuple):
    labels: tuple[str, ...]
    purposes: tuple[Purpose, ...]
    can_allow: bool = True


_AI = (Purpose.AI_INPUT, Purpose.AI_TRAIN)

# For each purpose, the first row of a signal that gives an answer decides. So a narrow category comes before
# those that contain it.
MEANINGS: dict[Signal, tuple[Meaning, ...]] = {
    Signal.CONTENT_SIGNAL: (
        Meaning(("search",), (Purpose.SEARCH,)),
        Meaning(("ai-input",), (Purpose.AI_INPUT,)),
        Meaning(("ai-train",), (Purpose.AI_TRAIN,)),
    ),
    Signal.AIPREF: (
        Meaning(("search",), (Purpose.SEARCH,)),
        Meaning(("ai-use", "inference"), (Purpose.AI_INPUT,)),
        # Generative training is only a part of training, so consent to it is not consent to the whole.
        Meaning(("train-genai", "genai"), (Purpose.AI_TRAIN,), can_allow=False),
        Meaning(("train-ai", "ai"), (Purpose.AI_TRAIN,)),
        Meaning(("ai-output",), (Purpose.SEARCH, Purpose.AI_INPUT)),
        Meaning(("bots", "all", "tdm"), tuple(Purpose)),
    ),
    Signal.TDMREP: (Meaning(("tdm-reservation",), _AI),),
    Signal.NOAI: (Meaning(("noai",), _AI, can_allow=False),),
    Signal.NOIMAGEAI: (Meaning(("noimageai",), _AI, can_allow=False),),
    Signal.TRAINING_CRAWLERS: (Meaning(TRAINING_CRAWLERS, (Purpose.AI_TRAIN,), can_allow=False),),
    Signal.RSL: (Meaning(("License",), (), can_allow=False),),
}


def statement_of(
    signal: Signal, source: Source, text: str, preferences: Preferences, line: int | None = None
) -> Statement:
    """Maps the preferences that were read from a text to the purposes."""
    answers: dict[str, bool] = {}
    for meaning in MEANINGS[signal]:
        stated = [preferences[label] for label in meaning.labels if label in preferences]
        is_allowed = all(stated)
        if stated and (meaning.can_allow or not is_allowed):
            for purpose in meaning.purposes:
                answers.setdefault(purpose.field, is_allowed)
    return Statement(signal, source, line, quotable(text), **answers)
