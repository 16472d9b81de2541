"""The kept examples that are most like an input: by their vectors with an encoder, or else by their words."""

from collections.abc import Sequence
from typing import Any

from bayeskeep import limits, tags
from bayeskeep.errors import TooLarge
from bayeskeep.features.inputs import bulk
from bayeskeep.model import neighbours
from bayeskeep.model.holdings import Held, is_kept
from bayeskeep.model.neighbours import Neighbour
from bayeskeep.model.similarity import most_similar
from bayeskeep.service.examples.listing import Examples, Query, shown
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.registry.held import HeldEntries, require_some_kept
from bayeskeep.service.registry.live import Live
from bayeskeep.store.database import Database
from bayeskeep.store.ledger import pages

_NEARLY_THE_SAME = 0.75
_SEARCHED, _SEARCHED_CHARACTERS = 1000, 100_000  # of a class's newest examples, for each correction


def similar(
    store: Database, examples: Examples, live: Live, inputs: Sequence[Any], top: int
) -> dict[str, Any]:
    if len(inputs) > limits.SIMILAR:
        raise TooLarge(f"a request can look for examples like {limits.SIMILAR} inputs: send fewer at a time")
    require_some_kept(live)
    if live.model.spec.encoder:
        best = _nearest(store, live, inputs, top)
    else:
        keys = examples.matching(live, Query())[::-1][: limits.RANKED].copy()
        groups = (
            [e for e in examples.entries(live, some, []) if is_kept(e.held)] for some in pages(keys, 200)
        )
        best = most_similar(live.model, inputs, filter(None, groups), top)
    answers, size = [], 0
    for found in best:
        similarities, answer = {key: similarity for similarity, key in found}, []
        for start in range(0, len(found), 10):
            for entry in examples.entries(live, [key for _, key in found[start : start + 10]], []):
                size += bulk(entry.input)
                answer.append(shown(entry) | {"similarity": similarities[entry.key]})
            if size > limits.SHOWN_CHARACTERS:
                raise TooLarge(
                    f"an answer can quote {limits.SHOWN_CHARACTERS:,} characters of examples: ask for fewer"
                )
        answers.append(answer)
    return {"model": live.name, "revision": live.revision, "similar": answers}


def contradicting(examples: Examples, live: Live, lesson: Lesson) -> list[list[str]]:
    """For each correction, the ids of older examples that are nearly the same and have the wrong answer.

    They outweigh it on the next such input, unless they are relabelled too.
    """
    model, found = live.model, [list[str]() for _ in lesson.inputs]
    if not live.policy.keep_examples or model.spec.input not in ("text", "table") or model.spec.tagging:
        return found
    answers = model.score(lesson.inputs[: limits.CONTRADICTED]).predictions()
    for place, answer in enumerate(answers):
        if answer is None or answer == lesson.labels[place]:
            continue
        keys, size = examples.matching(live, Query(label=answer))[::-1][:_SEARCHED].copy(), 0
        for some in pages(keys, 100):
            group = {e.key: e for e in examples.entries(live, some, []) if is_kept(e.held)}
            groups = filter(None, [[*group.values()]])
            (best,) = most_similar(model, [lesson.inputs[place]], groups, len(group), skip_rare=True)
            found[place] += [group[key].id for similarity, key in best if similarity >= _NEARLY_THE_SAME]
            if (size := size + sum(bulk(entry.input) for entry in group.values())) > _SEARCHED_CHARACTERS:
                break
    replaced = {*(lesson.ids or ())}
    return [[id for id in ids if id not in replaced] for ids in found]


def shown_neighbours(store: Database, live: Live | None, found: Sequence[Neighbour]) -> list[dict[str, Any]]:
    """They have ids and inputs only with `live`, which is for callers who may read its examples."""
    answers = [{"label": one.label, "similarity": one.similarity} for one in found]
    if live:
        with store.read() as tx:
            held = HeldEntries.of(tx, live)
            for answer, one in zip(answers, found, strict=True):
                for entry in held.at(_keys_of(held, one)[:1]):
                    answer |= {"id": entry.id, "input": entry.input}
    return answers


def _nearest(store: Database, live: Live, inputs: Sequence[Any], top: int) -> list[list[tuple[float, int]]]:
    answers = []
    for batch in live.model.batches(inputs):
        assert batch.vectors is not None
        for vector in batch.vectors.values:
            with live.model.lock:
                found = dict.fromkeys(neighbours.nearest(live.own.counts, vector[None], top))
            with store.read() as tx:
                held = HeldEntries.of(tx, live)
                answers.append([(one.similarity, key) for one in found for key in _keys_of(held, one)][:top])
    return answers


def _keys_of(held: HeldEntries, one: Neighbour) -> list[int]:
    """Of the kept examples that have its input and its label, the newest first."""

    def counts_there(state: Held) -> bool:
        label = state.label
        return (
            is_kept(state)
            and label is not None
            and one.label in (tags.classes_of(label) if tags.is_packed(label) else [label])
        )

    return held.keys_with_contents([one.content], counts_there).get(one.content, [])
