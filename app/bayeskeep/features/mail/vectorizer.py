"""The vectorizer `mail/1`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.bags import Bags, bounds_of, collect
from bayeskeep.arrays.compiled import I64
from bayeskeep.arrays.strings import Strings
from bayeskeep.features.mail import evidence
from bayeskeep.features.mail.reading import read
from bayeskeep.features.text import ngrams
from bayeskeep.features.words import Words, split

MAX_FEATURES = 4000  # of one message
# Later words count only in pairs. Padding of innocent words makes pairs that no good mail has.
SINGLE_WORDS = 100
_LONGEST_PUNCTUATED = 40  # bytes


def vectorize(messages: Sequence[bytes]) -> Bags:
    """Each message's distinct features, all with the value 1: repeating a word adds nothing."""
    passages: list[list[tuple[str, str]]] = []
    facts: list[list[str]] = []
    for message in map(read, messages):
        passages.append(evidence.passages(message))
        facts.append(evidence.facts(message))
    labels = Strings.of([label for found in passages for label, _ in found])
    texts = [text for found in passages for _, text in found]

    words = split(texts, "standard")
    runs, run_passages = _words_and_pairs(words)
    punctuated, punctuated_passages = _punctuated(words, texts, labels.lengths == 0)
    tokens = Strings.join(
        [
            Strings.of([fact for found in facts for fact in found]),
            runs.prefixed(labels, run_passages),
            punctuated,
        ]
    )

    message_of = _owners([len(found) for found in passages])
    fact_owners = _owners([len(found) for found in facts])
    owners = np.concatenate([fact_owners, message_of[run_passages], message_of[punctuated_passages]])
    bounds = bounds_of(np.bincount(owners, minlength=len(messages)))
    bags = collect(tokens.take(owners.argsort(kind="stable")), bounds)
    bags.values.fill(1.0)
    return _capped(bags)


def _words_and_pairs(words: Words) -> tuple[Strings, I64]:
    """Each text's first words and all its pairs of words; and the text of each."""
    runs, bounds = ngrams(words, 1, 2)  # a text's single words come before its pairs
    text_of = _owners(np.diff(bounds))
    place = np.arange(runs.size) - bounds[text_of]
    kept = (place < SINGLE_WORDS) | (place >= np.diff(words.bounds)[text_of])
    return runs.take(kept), text_of[kept]


def _punctuated(words: Words, texts: list[str], wanted: NDArray[np.bool_]) -> tuple[Strings, I64]:
    """Words as they were written, with the punctuation after or before them; and the text of each."""
    data = Strings.of(["\0".join(texts)]).data
    text_of = _owners(np.diff(words.bounds))
    starts, ends = words.sources[: 2 * words.strings.size].reshape(-1, 2).T
    gaps = starts[1:].astype(np.int64) - ends[:-1]
    marked = gaps > (data[ends[:-1]] == ord(" "))
    left = np.flatnonzero(marked & (text_of[:-1] == text_of[1:]) & wanted[text_of[1:]])
    spans = Strings(
        data, np.concatenate([starts[left], ends[left]]), np.concatenate([starts[left + 1], ends[left + 1]])
    )
    short = spans.lengths <= _LONGEST_PUNCTUATED
    return spans.take(short), np.tile(text_of[left], 2)[short]


def _capped(bags: Bags) -> Bags:
    lengths = bags.lengths
    if lengths.max(initial=0) <= MAX_FEATURES:
        return bags
    kept = np.arange(bags.bounds[-1]) - bags.bounds[:-1].repeat(lengths) < MAX_FEATURES
    return Bags(bags.features.take(kept), bags.values[kept], bounds_of(np.minimum(lengths, MAX_FEATURES)))


def _owners(lengths: I64 | Sequence[int]) -> I64:
    return np.arange(len(lengths)).repeat(np.asarray(lengths, np.int64))
