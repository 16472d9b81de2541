"""The bundled text vectorizers, `classic` and `standard`."""

import math
import unicodedata
from collections.abc import Sequence

import numpy as np

from bayeskeep.arrays.bags import Bags, collect
from bayeskeep.arrays.compiled import F64, I64, U32, kernel
from bayeskeep.arrays.strings import PADDING, Strings
from bayeskeep.arrays.vocabulary import Vocabulary
from bayeskeep.features.fragments import fragments
from bayeskeep.features.lookalikes import undisguised
from bayeskeep.features.tfidf import TfIdfWeigher
from bayeskeep.features.words import Words, split
from bayeskeep.spec import Vectorizer

_SPACE = Strings.of([" "])
_EDGE_WORTH, _PIECE_WORTH = 0.75, 0.5  # of the first and last word, and of a run of characters
_OPENING = 3  # words


class TextVectorizer:
    def __init__(self, options: Vectorizer) -> None:
        self.options = options
        self._tokenizer = options.family
        self._tfidf = options.tfidf and TfIdfWeigher(options.tfidf)
        self._stop_words = Vocabulary()
        if self._tokenizer == "classic":  # scikit-learn takes the list as it is
            self._stop_words.intern(Strings.of(options.stop_words))
        else:
            self._stop_words.intern(split(self._as_read(options.stop_words), self._tokenizer).strings)

    def __call__(self, texts: Sequence[str]) -> Bags:
        options, words = self.options, self._words(texts)
        if options.ngram_range[1] == 1 and not options.fragments and options.opening_weight == 1:
            bags = collect(words.strings, words.bounds, once=options.binary)
        else:
            pieces = fragments(words)[:2] if options.fragments else None
            bags = collect(
                *_tokens(words, *options.ngram_range, options.pair_weight, pieces, options.opening_weight),
                once=options.binary,
            )
        if self._tfidf:
            bags = self._tfidf(bags)
        if options.unit_length:
            _to_unit_length(bags.values, bags.bounds)
        return bags

    def places(self, text: str) -> dict[str, list[tuple[int, int]]]:
        """Where each word and run of words stands in a text, counted in code points."""
        words = self._words([text])
        tokens = _tokens(words, 1, self.options.ngram_range[1], 1.0, None)[0]
        first = words.strings.starts.searchsorted(tokens.starts)
        last = words.strings.ends.searchsorted(tokens.ends)
        leads = (
            np.frombuffer(self._as_read([text])[0].encode("utf-8", "replace") + b"\0", np.uint8) & 0xC0
            != 0x80
        )
        position = leads.cumsum() - 1
        starts, ends = position[words.sources[2 * first]], position[words.sources[2 * last + 1]]
        places: dict[str, list[tuple[int, int]]] = {}
        for token, start, end in zip(tokens.texts(), starts.tolist(), ends.tolist(), strict=True):
            places.setdefault(token, []).append((start, end))
        return places

    def homes(self, text: str) -> dict[str, str]:
        """For each fragment of a text, the first word that has it."""
        if not self.options.fragments:
            return {}
        words = self._words([text])
        pieces, _, homes = fragments(words)
        return dict(zip(pieces.texts()[::-1], words.strings.take(homes).texts()[::-1], strict=True))

    def _as_read(self, texts: Sequence[str]) -> Sequence[str]:
        return undisguised(texts) if self.options.version > 1 else texts

    def _words(self, texts: Sequence[str]) -> Words:
        words = split(self._as_read(texts), self._tokenizer)
        if not self._stop_words.size:
            return words
        kept = np.flatnonzero(self._stop_words.find(words.strings) < 0)
        spaced = words.strings.take(kept).prefixed(_SPACE, np.zeros(len(kept), np.int64))
        sources = words.sources[: 2 * words.strings.size].reshape(-1, 2)[kept].ravel()
        spaced.data[-PADDING] = ord(" ")
        return Words(spaced._replace(starts=spaced.starts + 1), kept.searchsorted(words.bounds), sources)


def readable(feature: str) -> str:
    """A feature for a person to read: `standard` stores accents and Hangul decomposed."""
    return unicodedata.normalize("NFC", feature)


def _tokens(
    words: Words,
    shortest: int,
    longest: int,
    pair_weight: float,
    pieces: tuple[Strings, I64] | None,
    opening_weight: float = 1.0,
) -> tuple[Strings, I64, F64]:
    """Each text's runs of words and then its fragments, with the worth of each."""
    extra, extra_bounds = pieces or (words.strings.take(slice(0)), np.zeros_like(words.bounds))
    room = words.strings.size * (longest - shortest + 1) + extra.size
    starts, ends, worths = np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room)
    bounds = np.empty_like(words.bounds)
    count = _list_tokens(
        *words.strings[1:], words.bounds, shortest, longest, pair_weight, opening_weight,
        *extra[1:], extra_bounds, starts, ends, worths, bounds,
    )  # fmt: skip
    return Strings(extra.data, starts[:count], ends[:count]), bounds, worths[:count]


@kernel
def _list_tokens(
    starts: U32, ends: U32, bounds: I64, shortest: int, longest: int, pair_weight: float,
    opening_weight: float, extra_starts: U32, extra_ends: U32, extra_bounds: I64,
    out_starts: U32, out_ends: U32, worths: F64, out_bounds: I64,
) -> int:  # fmt: skip
    count = out_bounds[0] = 0
    for text in range(len(bounds) - 1):
        for length in range(shortest, longest + 1):
            for word in range(bounds[text], bounds[text + 1] - length + 1):
                out_starts[count], out_ends[count] = starts[word], ends[word + length - 1]
                worths[count] = 1.0 if length == 1 else pair_weight
                if word + length <= bounds[text] + _OPENING:
                    worths[count] *= opening_weight
                count += 1
        for piece in range(extra_bounds[text], extra_bounds[text + 1]):
            out_starts[count], out_ends[count] = extra_starts[piece], extra_ends[piece]
            worths[count] = _EDGE_WORTH if piece < extra_bounds[text] + 2 else _PIECE_WORTH
            count += 1
        out_bounds[text + 1] = count
    return count


@kernel
def _to_unit_length(values: F64, bounds: I64) -> None:
    for text in range(len(bounds) - 1):
        own, squares = values[bounds[text] : bounds[text + 1]], 0.0
        for value in own:
            squares += value * value
        scale = 1 / math.sqrt(squares)
        for i in range(len(own)):
            own[i] *= scale
