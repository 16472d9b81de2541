"""The vectorizers `mail/1` and `mail/2`."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from bayeskeep.arrays.bags import Bags, bounds_of, collect
from bayeskeep.arrays.compiled import I64, U8, U32, Bytes, inline, kernel
from bayeskeep.arrays.intrinsics import signed
from bayeskeep.arrays.strings import PADDING, Strings, copy
from bayeskeep.features.lookalikes import undisguised
from bayeskeep.features.mail import evidence
from bayeskeep.features.mail.reading import NEWEST, read
from bayeskeep.features.words import split

MAX_FEATURES = 4000  # of one message
# Later words count only in pairs. Padding of innocent words makes pairs that no good mail has.
SINGLE_WORDS = 100
_LONGEST_PUNCTUATED = 40  # bytes
_SPACE = ord(" ")


def vectorize(messages: Sequence[bytes], version: int = NEWEST) -> Bags:
    """Each message's distinct features, all with the value 1: repeating a word adds nothing."""
    passages: list[list[tuple[str, str]]] = []
    facts: list[list[str]] = []
    as_read = undisguised if version > 1 else list
    for raw in messages:
        message = read(raw, version)
        [message.subject] = as_read([message.subject])
        passages.append(evidence.passages(message))
        facts.append(evidence.facts(message))
    whole = Strings.of([fact for found in facts for fact in found])
    labels = Strings.of([label for found in passages for label, _ in found])
    texts = as_read([text for found in passages for _, text in found])
    words, written = split(texts, "standard"), Strings.of(["\0".join(texts)]).data

    # A word stands in at most three tokens after a label, and in two with its punctuation.
    label_bytes = 2 * int(labels.lengths @ (words.bounds[1:] - words.bounds[:-1]))
    word_bytes = 5 * (int(words.strings.ends[-1]) + 1 if words.strings.size else 0)
    out = np.empty(len(whole.data) + label_bytes + word_bytes + 2 * len(written) + PADDING, np.uint8)
    offsets = np.zeros(whole.size + 4 * words.strings.size + 1, np.uint32)
    bounds = np.zeros(len(messages) + 1, np.int64)
    count = _list_tokens(
        *whole, _ends(facts), *labels, _ends(passages), *words.strings, words.bounds,
        written, words.sources, version == 1, out, offsets, bounds,
    )  # fmt: skip
    return _capped(collect(Strings(out, offsets[:count], offsets[1 : count + 1]), bounds, once=True))


def _ends(lists: Sequence[Sequence[object]]) -> I64:
    return np.array([*accumulate(map(len, lists), initial=0)], np.int64)


def _capped(bags: Bags) -> Bags:
    if bags.features.size <= MAX_FEATURES:
        return bags
    lengths = bags.lengths
    kept = np.arange(bags.bounds[-1]) - bags.bounds[:-1].repeat(lengths) < MAX_FEATURES
    return Bags(bags.features.take(kept), bags.values[kept], bounds_of(np.minimum(lengths, MAX_FEATURES)))


@inline
def _write(source: Bytes, start: int, end: int, out: U8, at: int) -> int:
    copy(source, start, signed(end - start), out, at)
    return at + signed(end - start)


@kernel
def _list_tokens(
    facts: Bytes, fact_starts: U32, fact_ends: U32, fact_bounds: I64,
    labels: Bytes, label_starts: U32, label_ends: U32, text_bounds: I64,
    words: Bytes, starts: U32, ends: U32, word_bounds: I64,
    written: Bytes, sources: U32, as_written: bool, out: U8, offsets: U32, bounds: I64,
) -> int:  # fmt: skip
    """For each message: its facts; each passage's first words and its pairs; the body's punctuated words."""
    count = at = 0
    for message in range(len(bounds) - 1):
        for fact in range(fact_bounds[message], fact_bounds[message + 1]):
            at = _write(facts, fact_starts[fact], fact_ends[fact], out, at)
            count += 1
            offsets[count] = at
        for text in range(text_bounds[message], text_bounds[message + 1]):
            first, stop = word_bounds[text], word_bounds[text + 1]
            for more, until in ((0, min(stop, first + SINGLE_WORDS)), (1, stop - 1)):
                for word in range(first, until):
                    at = _write(labels, label_starts[text], label_ends[text], out, at)
                    at = _write(words, starts[word], ends[word + more], out, at)
                    count += 1
                    offsets[count] = at
        body = text_bounds[message + 1] - 1
        for side in range(2):  # with the punctuation after the word, then with that before it
            for word in range(word_bounds[body], word_bounds[body + 1] - 1):
                gap = signed(sources[2 * word + 2]) - signed(sources[2 * word + 1])
                start, end = signed(sources[2 * word + side]), signed(sources[2 * word + 2 + side])
                marked = gap > (written[sources[2 * word + 1]] == _SPACE)
                normal = signed(ends[word + side]) - signed(starts[word + side])
                if not (marked and 0 < (end - start if as_written else normal + gap) <= _LONGEST_PUNCTUATED):
                    continue
                if as_written:
                    at = _write(written, start, end, out, at)
                elif side:
                    at = _write(written, start, start + gap, out, at)
                    at = _write(words, starts[word + 1], ends[word + 1], out, at)
                else:
                    at = _write(words, starts[word], ends[word], out, at)
                    at = _write(written, end - gap, end, out, at)
                count += 1
                offsets[count] = at
        bounds[message + 1] = count
    return count
