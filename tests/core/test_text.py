"""The tokenizers."""

import hashlib
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from bayeskeep.features.text import TextVectorizer, readable
from bayeskeep.features.words import split
from bayeskeep.spec import Vectorizer, resolve

seeded = settings(max_examples=300, deadline=None, derandomize=True)
tricky = st.sampled_from(
    [*"ΣσİıſßǅAz09_ .'\n\0@[`{/:\u0301\u0323\u00ad\u200b\ufdfa免ก", "the", "Internationalisation"]
)
texts = st.lists(st.one_of(tricky, st.characters()), max_size=40).map("".join)
frozen_unicode = pytest.mark.skipif(
    unicodedata.unidata_version != "14.0.0", reason="the oracle needs Unicode 14"
)


def bags(options, *inputs):
    made = TextVectorizer(Vectorizer.parse(options))(inputs)
    pairs = list(zip(made.features.texts(), made.values.tolist(), strict=True))
    return [dict(pairs[start:end]) for start, end in zip(made.bounds, made.bounds[1:], strict=False)]


def words(text):
    return [readable(word) for word in split([text], "standard").strings.texts()]


@frozen_unicode
@seeded
@given(st.lists(texts, max_size=3), st.sampled_from([(1, 1), (1, 2), (2, 3)]), st.booleans(), st.booleans())
def test_classic_counts_what_countvectorizer_counts(inputs, ngram_range, binary, stop):
    options = {"ngram_range": ngram_range, "binary": binary, "stop_words": "english" if stop else None}
    analyze = CountVectorizer(**options).build_analyzer()
    expected = [
        {token: 1 if binary else found.count(token) for token in found} for found in map(analyze, inputs)
    ]
    assert bags({"name": "classic", **options}, *inputs) == expected


@frozen_unicode
def test_classic_agrees_on_every_code_point():
    text = " ".join(f"a{chr(code)}Σ{chr(code)}" for code in range(sys.maxunicode + 1))
    assert split([text], "classic").strings.texts() == CountVectorizer().build_analyzer()(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("免费领取奖品", [*"免费领取奖品"]),
        ("आधुनिक मानक हिन्दी", ["आधुनिक", "मानक", "हिन्दी"]),
        ("ＦＲＥＥ fr\u200bee 𝐅𝐫𝐞𝐞", ["free"] * 3),
        ("$5, 😀!", ["$", "5", "😀", "!"]),
        ("Straße CAFE\u0301 한국어", ["strasse", "café", "한국어"]),
        ("ฟรีเงิน iPhone手机", ["ฟ", "รี", "เ", "งิ", "น", "iphone", "手", "机"]),
    ],
)
def test_standard_gives_useful_words_in_every_script(text, expected):
    assert words(text) == expected


@frozen_unicode
@seeded
@given(texts)
def test_standard_reads_every_normal_form_alike(text):
    assert len({tuple(words(unicodedata.normalize(form, text))) for form in ("NFC", "NFD", "NFKC")}) == 1


@seeded
@given(st.lists(texts, max_size=4))
def test_a_text_is_read_alone_as_in_a_batch_and_its_places_are_inside_it(inputs):
    options = resolve("text").vectorizer
    assert bags(options, *inputs) == [bags(options, text)[0] for text in inputs]
    for text in inputs:
        places = TextVectorizer(options).places(text)
        assert all(0 <= start < end <= len(text) for spans in places.values() for start, end in spans)


def test_places_are_in_code_points():
    text = "😀 Ｆree 免费"
    places = TextVectorizer(Vectorizer.parse("standard")).places(text)
    assert [text[slice(*places[feature][0])] for feature in ("free", "免 费", "😀 free")] == [
        "Ｆree",
        "免费",
        "😀 Ｆree",
    ]


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ("classic", "93686b0769cccb94"),
        (resolve("text", None, "standard/1").vectorizer, "1c699d06207ceb79"),
        (resolve("text", None, "standard/2").vectorizer, "d6a62a9ee01b68f0"),
    ],
)
def test_released_vectorizers_never_change(options, digest):
    """Stored counts depend on them. To change one, add a new version."""
    inputs = [
        " ".join(f"a{chr(code)}b" for code in range(start, start + 64)) for start in range(0, 0x31400, 64)
    ]
    assert hashlib.sha256(ascii(bags(options, *inputs)).encode()).hexdigest()[:16] == digest
