"""Made-up examples of every sort, whose labels either follow from their inputs or are random."""

import random

SORTS = ("text", "tags", "table", "table with text", "numbers")
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]


def word(topic, number):
    return "".join(random.Random(f"{topic} {number}").choices(_SYLLABLES, k=4))


def examples(sort, size, seed=0, topics=range(4), noise=0.0):
    """A share `noise` of the labels is drawn afresh. Some inputs say too little to be told apart."""
    chance, rows = random.Random(seed), []
    for _ in range(size):
        topic = chance.choice(topics)
        hints = [topic if chance.random() < 0.7 else chance.choice(topics) for _ in range(7)]
        text = " ".join(word(hint, chance.randrange(15)) for hint in hints)
        numbers = [round(chance.gauss(2.6 * (topic % 4 == place)), 3) for place in range(4)]
        cells = {f"n{place}": number for place, number in enumerate(numbers)} | {"shade": word(hints[0], 0)}
        input = {"table": cells, "table with text": {"text": text, "size": numbers[0]}, "numbers": numbers}
        label = f"topic {chance.choice(topics) if chance.random() < noise else topic}"
        rows.append(
            (input.get(sort, text), [label, f"odd {int(label[6:]) % 2}"][::-1] if sort == "tags" else label)
        )
    return rows


def empty(served, sort):
    return served.create({"tags": "text", "table with text": "table"}.get(sort, sort), sort == "tags")
