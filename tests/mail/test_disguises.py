import pytest

from bayeskeep.features.mail import read, vectorize

TEXT = "Congratulations! Claim your free money now, a 100% guaranteed offer."
CYRILLIC = str.maketrans("aceo", "асео")
SMALL_CAPITALS = str.maketrans("abcdefghijklmnoprstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ")
ZERO = '<div style="font-size:0px">'


def message(body, subject="Free money"):
    return f"Subject: {subject}\nContent-Type: text/html; charset=utf-8\n\n{body}".encode()


def features(raw, version=2):
    return vectorize([raw], version).features.texts()


@pytest.mark.parametrize(
    "disguised",
    [
        message(TEXT.translate(CYRILLIC), "Free money".translate(CYRILLIC)),
        message(TEXT.lower().translate(SMALL_CAPITALS)),
        message(f'{ZERO}<div style="font:14px Arial">{TEXT}</div></div>'),
    ],
    ids=["homoglyphs", "small capitals", "font shorthand"],
)
def test_a_disguised_message_has_the_features_of_the_plain_one(disguised):
    assert features(disguised) == features(message(TEXT))
    assert features(disguised, 1) != features(message(TEXT), 1)


@pytest.mark.parametrize(
    "opening",
    [
        f"{ZERO}<p style=\"font: italic 700 11pt/1.4 'Open Sans', serif\">",
        f'{ZERO}<p style="font:menu">',
        f'{ZERO}<p style="font-size:medium">',
        f'{ZERO}<p style="font-size:calc(1px + 1rem)">',
        f'{ZERO}<p style="font-size:1rem">',
        f"{ZERO}<font size=3>",
        f'<style>.a {{ font: bold 14px Arial }}</style>{ZERO}<p class="a">',
        f"<style>/* text */ td p {{ font-size: 14px }}</style>{ZERO}<p>",
        '<p style="font-size:0;font-size:14px">',
        '<p style="font-size:14px !important;font-size:0">',
        '<div style="font-size:1px"><p style="font-size:1400%">',
        '<style>.a{display:none}</style><p class="a" style="display:block">',
        '<div style="visibility:hidden"><p style="visibility:visible">',
        '<div style="color:transparent"><p style="color:black">',
    ],
)
def test_text_that_is_made_visible_again_is_read(opening):
    assert read(message(f"{opening}seen")).text == "seen"


@pytest.mark.parametrize(
    "opening",
    [
        '<p style="font:0/0 a">',
        '<p style="font:700 1px Arial">',
        '<p style="font-size:14px;font-size:0">',
        f'{ZERO}<p style="font-size:2em">',
        f'{ZERO}<p style="font-size:inherit;font-weight:700">',
        f"{ZERO}<font face=Arial>",
        '<div style="display:none"><p style="display:block;font:14px Arial">',
        '<div style="color:transparent"><p style="font-size:14px">',
    ],
)
def test_text_that_stays_hidden_is_not(opening):
    found = read(message(f"seen{opening}unseen"))
    assert (found.text, found.hides_text) == ("seen", True)
