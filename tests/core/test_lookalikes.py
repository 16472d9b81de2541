import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep import NaiveBayes
from bayeskeep.features.lookalikes import undisguised
from bayeskeep.features.text import TextVectorizer
from bayeskeep.spec import Vectorizer, resolve
from bayeskeep.training.recipe import Recipe

FIRST, SECOND = (TextVectorizer(Vectorizer.parse(f"standard/{version}")) for version in (1, 2))
CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
LATIN = {twin: letter for letter, twin in CYRILLIC.items()}


def features(text, vectorizer=SECOND):
    return vectorizer([text]).features.texts()


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("Claim a free copy NOW, BY THE PACK".translate(CYRILLIC), "Claim a free copy now, by the pack"),
        ("ᴄʟᴀɪᴍ ʏᴏᴜʀ ꜰʀᴇᴇ ᴍᴏɴᴇʏ", "claim your free money"),
        ("ǫᴜɪᴄᴋ ᴏғғᴇʀs ɪɴ ᴀ ʙᴏx", "quick offers in a box"),
        ("🅵🆁🅴🅴 🅜🅞🅝🅔🅨 ⒩⒪⒲ viɑɡrɑ", "free money now viagra"),
        ("WΙΝ mοnεy, frее саfé", "win money, free café"),
        ("fr\u200bее 𝐦о𝐧е𝐲 Ꭰeal lօan", "free money deal loan"),
        ("Скидка на все ТОВАРЫ, а сор нет".translate(LATIN), "скидка на все товары, а сор нет"),
        ("ΠPOΣΦOPA δώρo", "προσφορά δώρο"),
        ("İSTANBUL ISPARTA", "istanbul ısparta"),
        ("İZMİR".lower(), "izmir"),
        ("ΚΑΛΗΜΕΡΑ ΜΑΪΟΥ ΟΔΟΣ", "καλημέρα Μαΐου οδός"),
        (unicodedata.normalize("NFD", "καλημέρα İyi"), "ΚΑΛΗΜΕΡΑ iyi"),
    ],
)
def test_what_a_reader_takes_for_the_same_is_the_same(disguised, plain):
    assert features(disguised) == features(plain)
    assert features(disguised, FIRST) != features(plain, FIRST)


@pytest.mark.parametrize(
    "text",
    [
        "сор",
        "оса и роса, а ехо у хора",
        "The Russian word сор means litter",
        "Купил HP и Apple, a cop",
        "ΚΑΙ ΤΟ ΟΝΟΜΑ",
        "Δt is 10 μm, żółć and ǫ",
        "免费 money हिन्दी Tiếng Việt 👩‍🎨 օր",
    ],
)
def test_real_words_stay_themselves(text):
    assert features(text) == features(text, FIRST)


def test_real_russian_stays_beside_disguised_english():
    assert undisguised(["frее mоnеy: это не сор"]) == ["free money: это не сор"]


def test_places_and_stop_words_follow_the_text_as_it_was_written():
    assert SECOND.places("ᴛʜᴇ frее İş")["free"] == [(4, 8)]
    stopping = TextVectorizer(Vectorizer(name="standard/2", stop_words=("είναι",)))
    assert features("ΕΙΝΑΙ είναι ok", stopping) == ["ok"]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text(st.sampled_from("aосσάİᴀ \0\u0301\ud800") | st.characters(), max_size=12), max_size=4)
)
def test_a_text_keeps_its_length_and_owes_nothing_to_its_batch(texts):
    together = undisguised(texts)
    assert list(map(len, together)) == list(map(len, texts))
    assert list(together) == [undisguised([text])[0] for text in texts]


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (resolve("text"), "standard/2"),
        (resolve("table"), "standard/2"),
        (resolve("mail"), "mail/2"),
        (resolve("mail", "filter"), "mail/2"),
        (resolve("mail", None, Vectorizer.parse("mail")), "mail/2"),
        (resolve("text", None, {"name": "standard", "binary": False}), "standard/2"),
        (resolve("text", None, "standard/1"), "standard/1"),
        (resolve("text", "multinomial"), "standard/2"),
        (resolve("text", "multinomial", "standard/2"), "standard/2"),
        (Recipe().resolved("table", "mixed", {}), "standard/2"),
        (Recipe(features_from=resolve("mail", None, "mail/1")).resolved("mail", None, {}), "mail/1"),
    ],
)
def test_only_new_models_get_the_newest_version(spec, name):
    assert spec.vectorizer.name == name


@pytest.mark.parametrize(
    ("input", "given", "name"), [("mail", "mail", "mail/2"), ("text", "standard/1", "standard/1")]
)
def test_the_estimator_takes_a_vectorizer_with_or_without_its_version(input, given, name):
    fitted = NaiveBayes(input=input, vectorizer=given).fit(
        ["Subject: a\n\nb", "Subject: c\n\nd"], ["ham", "spam"]
    )
    assert fitted.model_.spec.vectorizer.name == name
