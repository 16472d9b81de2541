"""How the cost depends on the script and on the size of the vocabulary, in process."""

import re
import time
from collections.abc import Callable, Iterator

from tests.datasets import texts_and_labels

from bayeskeep.model.model import Model
from bayeskeep.spec import resolve


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def scripts(rounds: int) -> Iterator[tuple[str, float]]:
    """Bytes a second through a default model: Chinese headlines, and English queries as long."""
    sets = {}
    for language, name in (("English", "banking77"), ("Chinese", "thucnews")):
        model = Model(resolve("text"))
        model.learn(*texts_and_labels(f"{name}/train.jsonl.gz"))
        sets[f"short {language}"] = model, texts_and_labels(f"{name}/test.jsonl.gz")[0]
    # And texts the length of a post, with words and pairs: headlines run together, against the posts.
    for language, name, together in (("English", "20newsgroups", 1), ("Chinese", "thucnews", 35)):
        model, tests = Model(resolve("text", "multinomial")), texts_and_labels(f"{name}/test.jsonl.gz")[0]
        model.learn(*texts_and_labels(f"{name}/train.jsonl.gz"))
        sets[f"long {language}"] = (
            model,
            [" ".join(tests[at : at + together]) for at in range(0, len(tests), together)],
        )
    for _ in range(rounds):
        for name, (model, tests) in sets.items():
            yield name, sum(len(text.encode()) for text in tests) / seconds(model.score, tests)


def vocabularies(
    texts: list[str], labels: list[str], tests: list[str], rounds: int
) -> Iterator[tuple[str, float]]:
    """Seconds for one post. Ten dialects, each with its own word ending, make ten times the vocabulary."""
    models, asked = {}, {}
    marked, marked_tests = (
        [re.sub(r"(\w\w)\b", "\\1\1", text) for text in some] for some in (texts, tests[:2000])
    )
    for dialects in (1, 10):
        models[dialects] = Model(resolve("text", "multinomial", "classic"))
        for dialect in range(dialects):
            models[dialects].learn([text.replace("\1", str(dialect)) for text in marked], labels)
        asked[dialects] = [text.replace("\1", str(n % dialects)) for n, text in enumerate(marked_tests)]
    assert models[10].counts.cells.features >= 10 * models[1].counts.cells.features
    for _ in range(rounds):
        for dialects, model in models.items():
            posts = asked[dialects]
            yield f"predict x{dialects}", sum(seconds(model.score, [post]) for post in posts) / len(posts)
            yield (
                f"learn x{dialects}",
                sum(seconds(model.learn, [post], labels[:1]) for post in posts) / len(posts),
            )
