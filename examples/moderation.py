"""Comment moderation that starts from nothing. Start a server, then: python examples/moderation.py [URL]

Sure verdicts are acted on, and the rest go to a moderator, whose decisions teach the model. The
starter's model-written messages stand in for comments, and their labels for the moderator.
"""

import json
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bayeskeep import Client, NotFound

MODEL, ROUND = "example-comments", 80
lines = (Path(__file__).parent.parent / "models" / "spam-examples.jsonl").read_text("utf-8").splitlines()
comments = [json.loads(line) for line in lines]
random.Random(0).shuffle(comments)

with Client(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000") as client:
    with suppress(NotFound):
        client.delete(MODEL)  # so that the script can run again
    client.create(MODEL, input="text", classes=["ham", "spam"])
    done: Counter[str] = Counter()
    for number, comment in enumerate(comments, 1):
        [verdict] = client.predict(MODEL, comment["text"])["verdicts"]
        done[verdict] += 1
        wrong = verdict not in ("unsure", comment["label"])
        done["good blocked"] += wrong and verdict == "spam"
        # A moderator decides what is unsure, and hears of mistakes. With the comment's id, a
        # moderator who changes their mind replaces the lesson, and `unlearn` takes it back.
        if verdict == "unsure" or wrong:
            client.partial_fit(MODEL, comment["text"], comment["label"], ids=[number])
        if number % ROUND == 0:
            print(
                f"to comment {number}: {done['ham']} published, {done['unsure']} sent to a moderator, "
                f"{done['spam']} blocked, {done['good blocked']} of them wrongly"
            )
            done.clear()
