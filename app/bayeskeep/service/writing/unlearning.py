"""Planning to take examples back, against a model that is locked."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bayeskeep.bayes import guards
from bayeskeep.bayes.tally import Tally
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.examples import LabelledBatch, only
from bayeskeep.model.holdings import Held
from bayeskeep.model.identity import feature_hashes
from bayeskeep.model.labels import check_labels
from bayeskeep.service.reading.held import not_kept
from bayeskeep.service.writing.lessons import Result, Unlearning
from bayeskeep.service.writing.plan import Plan, tombstones, waiting_with
from bayeskeep.service.writing.tenant_transaction import Learner
from bayeskeep.spec import Label
from bayeskeep.store.ledger import pages

Wanted = dict[int, tuple[Label, float]]  # label and weight, by place in the request


def plan_unlearning(change: Learner, request: Unlearning) -> Plan:
    model = change.live.model
    parts, ids, contents = request.read(model)
    if ids is None:
        found, rest = _by_content(change, request, parts, contents)
        result, waiting = Result(unlearned=sum(len(part.labels) for part in parts), unknown_ids=[]), []
    else:
        found, rest = [e for e in change.held.with_ids(ids).values() if e.held.label is not None], []
        waiting = waiting_with(change, list(ids))
        known = {entry.id for entry in (*found, *waiting)}
        result = Result(
            unlearned=len(found), unknown_ids=[id for id in dict.fromkeys(ids) if id not in known]
        )
        result.waiting = change.pool.waiting - len(waiting) if waiting else None
    if not found and not rest:
        return Plan(result, done_waiting=waiting)
    new = tombstones(change, found)
    removal = replace(entries.removal(model, found), held=[(entry.key, entry.held) for entry in new])
    if rest:
        removal = _with_anonymous(change, removal, rest, request)
    return Plan(result, removal, new, done_waiting=waiting)


def _by_content(
    change: Learner, request: Unlearning, parts: list[LabelledBatch], contents: list[int]
) -> tuple[list[Entry], list[LabelledBatch]]:
    """The newest entry that each example matches, and the examples that match none."""
    model = change.live.model
    check_labels(request.labels, model.counts.labels)
    wanted: Wanted = {
        place: (label, weight)
        for part in parts
        for place, label, weight in zip(part.places, part.labels, part.weights.tolist(), strict=True)
    }
    found = _matched(change.held.with_contents(contents), dict(enumerate(contents)), wanted)
    if wanted and model.holdings.count():
        hashes = feature_hashes(model.spec, request.inputs, only(parts, wanted))
        found += _matched(change.held.with_contents(hashes.values()), hashes, wanted)
        found += _matched(_with_features(change, hashes, wanted, {e.key for e in found}), hashes, wanted)
    return found, only(parts, wanted)


def _matched(candidates: dict[int, Iterator[Entry]], contents: dict[int, int], wanted: Wanted) -> list[Entry]:
    """Those that are matched leave `wanted`."""
    found: list[Entry] = []
    passed: dict[tuple[int, Label | None, float], list[Entry]] = {}
    for place, (label, weight) in list(wanted.items()):
        content = contents[place]
        mine = passed.setdefault((content, label, weight), [])
        while not mine and (entry := next(candidates.get(content, iter(())), None)):
            passed.setdefault((content, entry.held.label, entry.weight), []).append(entry)
        if mine:
            found.append(mine.pop(0))
            del wanted[place]
    return found


def _with_features(
    change: Learner, hashes: dict[int, int], wanted: Wanted, taken: set[int]
) -> dict[int, Iterator[Entry]]:
    """Kept examples that are written differently and read the same. This looks through their whole class."""
    model, labels = change.live.model, {label for label, _ in wanted.values()}
    needed = Counter(hashes[place] for place in wanted)
    found: dict[int, list[Entry]] = {}
    for keys in pages(model.holdings.keys(lambda held: held.kept and held.label in labels)[::-1]):
        some = [entry for entry in change.held.at(keys.copy()) if entry.key not in taken]
        theirs = feature_hashes(
            model.spec, [e.input for e in some], entries.parts_for(model, some) if some else []
        )
        for place, content in theirs.items():
            if content in needed:
                found.setdefault(content, []).append(some[place])
    return {content: iter(some) for content, some in found.items()}


def _with_anonymous(
    change: Learner, removal: Change, parts: list[LabelledBatch], request: Unlearning
) -> Change:
    """Examples of which the ledger knows nothing come off the counts, if the class has any such."""
    model = change.live.model
    more, sizes = model.removal(parts, request.inputs), model.counts.class_examples()
    if not not_kept(model):
        raise guards.never_taught("the model holds no such example")
    for label, count in Counter(label for part in parts for label in part.labels).items():

        def in_class(held: Held, label: Label = label) -> bool:
            return held.kept and held.label == label

        if (kept := model.holdings.count(in_class)) and count > sizes.get(label, count + kept) - kept:
            raise guards.never_taught(f"class {label!r} holds no such example")
    tally = Tally.join([removal.tally, more.tally])
    if removal.tally.labels:
        guards.check_removal(model.counts, -tally)
    return replace(removal, tally=tally, retracted=[*removal.retracted, *more.retracted], anonymous=True)
