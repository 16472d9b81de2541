"""The bundled text vectorizers, `classic/1` and `standard/1`."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from bayeskeep.arrays.bags import Bags, collect
from bayeskeep.arrays.compiled import I64, U32, kernel
from bayeskeep.arrays.strings import Strings
from bayeskeep.arrays.vocabulary import Vocabulary
from bayeskeep.features.words import Words, split
from bayeskeep.spec import Vectorizer

_SPACE = Strings.of([" "])


class TextVectorizer:
    def __init__(self, options: Vectorizer) -> None:
        self.options = options
        self._tokenizer = options.name.partition("/")[0]
        self._stop_words = Vocabulary()
        if self._tokenizer == "classic":  # scikit-learn takes the list as it is
            self._stop_words.intern(Strings.of(options.stop_words))
        else:
            self._stop_words.intern(split(options.stop_words, self._tokenizer).strings)

    def __call__(self, texts: Sequence[str]) -> Bags:
        words = self._words(texts)
        return weighted(collect(*ngrams(words, *self.options.ngram_range)), self.options)

    def places(self, text: str) -> dict[str, list[tuple[int, int]]]:
        """Where each feature stands in a text, counted in code points."""
        words = self._words([text])
        tokens, _ = ngrams(words, *self.options.ngram_range)
        first = words.strings.starts.searchsorted(tokens.starts)
        last = words.strings.ends.searchsorted(tokens.ends)
        leads = np.frombuffer(b"\0" + text.encode("utf-8", "replace"), np.uint8) & 0xC0 != 0x80
        position = leads.cumsum() - 1
        starts, ends = position[words.sources[2 * first]], position[words.sources[2 * last + 1]]
        places: dict[str, list[tuple[int, int]]] = {}
        for token, start, end in zip(tokens.texts(), starts.tolist(), ends.tolist(), strict=True):
            places.setdefault(token, []).append((start, end))
        return places

    def _words(self, texts: Sequence[str]) -> Words:
        words = split(texts, self._tokenizer)
        if not self._stop_words.size:
            return words
        kept = np.flatnonzero(self._stop_words.find(words.strings) < 0)
        spaced = words.strings.take(kept).prefixed(_SPACE, np.zeros(len(kept), np.int64))
        sources = words.sources[: 2 * words.strings.size].reshape(-1, 2)[kept].ravel()
        return Words(spaced._replace(starts=spaced.starts + 1), kept.searchsorted(words.bounds), sources)


def readable(feature: str) -> str:
    """A feature for a person to read: `standard` stores accents and Hangul decomposed."""
    return unicodedata.normalize("NFC", feature)


def weighted(bags: Bags, options: Vectorizer) -> Bags:
    """Turn fresh counts into the values that a model learns and scores, in place."""
    if options.binary:
        bags.values.fill(1.0)
    if options.length_power:
        lengths = bags.lengths
        np.divide(bags.values, (lengths**options.length_power).repeat(lengths), out=bags.values)
    return bags


def ngrams(words: Words, shortest: int, longest: int) -> tuple[Strings, I64]:
    """Runs of neighbouring words, as longer spans of the same buffer; and each text's bounds."""
    if longest == 1:
        return words.strings, words.bounds
    data, starts, ends = words.strings
    room = len(starts) * (longest - shortest + 1)
    out = np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(len(words.bounds), np.int64)
    count = _ngrams(starts, ends, words.bounds, shortest, longest, *out)
    return Strings(data, out[0][:count], out[1][:count]), out[2]


@kernel
def _ngrams(
    starts: U32, ends: U32, bounds: I64, shortest: int, longest: int,
    out_starts: U32, out_ends: U32, out_bounds: I64,
) -> int:  # fmt: skip
    count = out_bounds[0] = 0
    for text in range(len(bounds) - 1):
        for length in range(shortest, longest + 1):
            for word in range(bounds[text], bounds[text + 1] - length + 1):
                out_starts[count], out_ends[count] = starts[word], ends[word + length - 1]
                count += 1
        out_bounds[text + 1] = count
    return count
