"""Making new inputs from sound ones."""

import copy

# What parsers branch on, and what sits at the edges of UTF-8 and of case and mark tables.
TOKENS = [
    *b"\0 \xff \x80 \xc3 \xe2\x80 \xf0\x9f \xed\xa0\x80 \xef\xbb\xbf \xff\xfe \x1f \x1e \x1b$B".split(b" "),
    *rb"""" ' \ , ; : = < > </ <!-- --> <![ & &# &#x ; { } [ ] -- =? ?= ?B? ?Q? * % @ .""".split(),
    *b"0 -1 1e999 NaN nan null true 99999999999999999999999 2147483648 0.5 1,5 \\ud800 \\u0000".split(),
    *b"utf-16 utf-7 idna rot13 hex undefined base64 multipart/mixed message/rfc822 text/html".split(),
    b"\r", b"\n", b"\r\n", b"\n\n", b" ", b"\t", b"\n ", b"\nFrom a Mon Jan 1 00:00:00 2024\n",
    *(each.encode() for each in "İßΣςǅﬃﷺ㌀한ᄀ中あ😀𝐚ᴀаำ²٣"),
    *(each.encode() for each in "\u0301\u0345\u0f73\u200d\u00ad\u202e\ufe0f\u2028\U0010ffff"),
]  # fmt: skip
VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    1e300,
    2**31,
    2**63,
    10**30,
    "",
    " ",
    "a",
    "\x1f",
    "1",
    "NaN",
    [],
    {},
    [[]],
    [None],
    {"": 0},
]


def mutated(random, seeds):
    data = bytearray(random.choice(seeds))
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        at = random.randrange(len(data) + 1)
        end = at + random.choice([0, 1, 1, 3, 8, 40])
        other = random.choice(seeds)
        start = random.randrange(len(other) + 1)
        match random.randrange(8):
            case 0:
                del data[at:end]
            case 1:
                data[at:end] = random.randbytes(end - at)
            case 2:
                data[at:at] = data[at:end] * random.choice([2, 9, 300])
            case 3:
                data[at:end] = other[start : start + 60]
            case 4:
                data[at:end] = random.choice(TOKENS) * random.choice([2, 9, 300, 5000])
            case 5 if random.random() < 0.3:
                del data[at:]
            case _:
                data[at:end] = random.choice(TOKENS)
    return bytes(data)


def text(random):
    """Any code points, lone surrogates too, of every length around the kernels' eight bytes."""

    def piece():
        match random.randrange(4):
            case 0:
                return chr(random.randrange(random.choice([0x80, 0x800, 0x3400, 0x10000, 0x1FC00, 0x110000])))
            case 1:
                return "aZ9_"[random.randrange(4)] * random.randrange(18)
            case _:
                return random.choice(TOKENS).decode(errors="ignore")

    pieces = [piece() for _ in range(random.choice([0, 1, 1, 2, 5, 40]))]
    return "".join(pieces) * random.choice([1, 1, 1, 70])


def reshaped(random, value):
    """A JSON value with one part of it replaced, dropped or doubled."""
    if not (isinstance(value, list | dict) and value) or random.random() < 0.1:
        return text(random) if random.random() < 0.3 else random.choice(VALUES)
    value = copy.copy(value)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    match random.randrange(8):
        case 0:
            del value[key]
        case 1 if isinstance(value, list):
            value *= random.choice([2, 130])
        case _:
            value[key] = reshaped(random, value[key])
    return value
