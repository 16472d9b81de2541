"""Planning to take examples back, against a model that is locked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bayeskeep.bayes import guards
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import BadExample, BayeskeepError, Conflict
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.examples import LabelledBatch, only
from bayeskeep.model.holdings import Held, is_example, is_kept, is_labelled, is_replaced, is_waiting, key_of
from bayeskeep.model.identity import feature_hashes, serial_in
from bayeskeep.model.labels import check_labels
from bayeskeep.model.learning import together
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.plan import Plan
from bayeskeep.service.lessons.requests import Result, Undoing, Unlearning
from bayeskeep.service.registry.held import HeldEntries, not_kept
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.spec import Label
from bayeskeep.store.database import Database
from bayeskeep.store.ledger import pages

Wanted = dict[int, tuple[Label, float]]  # label and weight, by place in the request


def plan_unlearning(change: ModelTransaction, request: Unlearning) -> Plan:
    parts, ids, contents = request.read(change.live.model)
    if ids is None:
        found, rest = _by_content(change, request, parts, contents)
        result = Result(unlearned=sum(len(part.labels) for part in parts), unknown_ids=[])
    else:
        known = change.held.with_ids(ids, lambda held: is_labelled(held) or is_waiting(held))
        found, rest = [*known.values()], []
        waiting = sum(is_waiting(entry.held) for entry in found)
        result = Result(
            unlearned=len(found) - waiting,
            unknown_ids=[id for id in dict.fromkeys(ids) if id not in known],
            waiting=change.held.holdings.count(is_waiting) - waiting if waiting else None,
        )
    if not found and not rest:
        return Plan(result)
    removal, new = unlearned(change, change.live.own, found)
    return Plan(result, _with_anonymous(change, removal, rest, request) if rest else removal, new)


def unlearned(change: ModelTransaction, model: Model, found: Sequence[Entry]) -> tuple[Change, list[Entry]]:
    """The change that takes back examples with all that they replaced, and the tombstones that it holds.

    Only an example that a version or a file may know needs one. It has the content of a file's row, by which
    the row is known in a later file that has no ids.
    """
    history, new = change.held.replaced(entry.id for entry in found), list[Entry]()
    for entry in found:
        chain, held, content = [*history.get(entry.id, ()), entry], Held(None), 0
        if is_waiting(entry.held):
            held, content = Held(None, status="discarded"), entry.content
        elif change.parent:
            continue
        elif rows := [e for e in chain if not e.weight or (not e.revision and e.held.label is not None)]:
            content = rows[-1].content  # a tombstone has no weight, and hands on the content that it had
        elif serial_in(entry.id) is not None and chain[0].serial > change.head.ledger.shared_through:
            continue
        key = key_of(entry.time, change.next_serial() + len(new))
        new.append(Entry(key, entry.id, held, revision=change.revision + 1, content=content))
    removal = entries.removal(model, [*found, *(entry for each in history.values() for entry in each)])
    return replace(removal, held=[(entry.key, entry.held) for entry in new]), new


def plan_undoing(change: ModelTransaction, request: Undoing) -> Plan:
    found = [
        entry for entry in change.held.at(request.keys) if is_labelled(entry.held) or is_waiting(entry.held)
    ]
    shared = 0 if change.parent else change.head.ledger.shared_through
    whole, restored = undone(change.held, change.live.own, found, shared)
    result = Result(
        unlearned=sum(is_labelled(entry.held) for entry in found), restored=restored, unknown_ids=[]
    )
    return Plan(result, whole if found else None)


def undone(
    held: HeldEntries, model: Model, found: Sequence[Entry], shared_through: int
) -> tuple[Change, int]:
    """The change that takes back a lesson's entries and puts back what they replaced, and how many."""
    history = held.replaced(entry.id for entry in found)
    before = [history[entry.id][-1] for entry in found if entry.id in history]
    before += _rows_replaced_by(held, [entry for entry in found if entry.id not in history])
    before = [entry.holding(status="current") for entry in before]
    try:
        again = entries.addition(model, before)
    except BadExample as error:
        raise Conflict(
            f"the lesson cannot be undone: the model no longer reads what it replaced ({error.fault})",
            "incompatible_spec",
        ) from None
    marks = [(e.key, Held(None, status="undone")) for e in found if e.serial <= shared_through]
    again = replace(again, released=[entry.key for entry in before], held=[*again.held, *marks])
    return entries.joined(entries.removal(model, found), again), sum(is_example(e.held) for e in before)


def _rows_replaced_by(held: HeldEntries, lessons: list[Entry]) -> list[Entry]:
    """When a model is trained, a lesson also takes the place of a row with another id and the same input."""
    alike = held.with_contents({entry.content for entry in lessons}, is_replaced)
    rows = []
    for lesson in lessons:
        free = (
            row for row in alike.get(lesson.content, ()) if not row.revision and row.held.label is not None
        )
        if row := next((row for row in free if not held.with_ids([row.id])), None):
            rows.append(row)
    return rows


def find_rewritten(store: Database, live: Live, request: Unlearning) -> None:
    """Before the model is locked: note the kept examples that are written differently and read the same.

    That looks through their classes, so it is done only for inputs whose counts the model does have.
    """
    model = live.own
    parts, ids, contents = request.read(live.model)
    if ids is not None or not model.holdings.count(is_kept):
        return
    with store.read() as tx:
        exact = HeldEntries.of(tx, live).keys_with_contents(contents, is_example)
    parts = only(parts, {place for place, content in enumerate(contents) if content not in exact})
    try:
        with live.model.lock:
            guards.check_removal(model.counts, together(model.counts, parts))
            labels = {label for part in parts for label in part.labels}
            keys = model.holdings.keys(lambda held: is_kept(held) and held.label in labels)[::-1]
    except BayeskeepError:
        return
    hashes, found = feature_hashes(model.spec, request.inputs, parts), dict[int, int]()
    for some in pages(keys.copy()):
        with store.read() as tx:
            kept = HeldEntries.of(tx, live).at(some)
        theirs = feature_hashes(model.spec, [e.input for e in kept], entries.parts_for(model, kept))
        found |= {hash: kept[place].content for place, hash in theirs.items() if hash in hashes.values()}
        if len(found) == len({*hashes.values()}):
            break
    request.rewritten = {place: found[hash] for place, hash in hashes.items() if hash in found}


def _by_content(
    change: ModelTransaction, request: Unlearning, parts: list[LabelledBatch], contents: list[int]
) -> tuple[list[Entry], list[LabelledBatch]]:
    """The newest entry that each example matches, and the examples that match none."""
    model = change.live.model
    check_labels(request.labels, model.counts.labels)
    wanted: Wanted = {
        place: (label, weight)
        for part in parts
        for place, label, weight in zip(part.places, part.labels, part.weights.tolist(), strict=True)
    }
    found = _matched(change.held, dict(enumerate(contents)) | request.rewritten, wanted)
    if wanted and model.holdings.count(lambda held: is_example(held) and not held.kept):
        found += _matched(
            change.held, feature_hashes(model.spec, request.inputs, only(parts, wanted)), wanted
        )
    return found, only(parts, wanted)


def _matched(held: HeldEntries, contents: dict[int, int], wanted: Wanted) -> list[Entry]:
    """Those that are matched leave `wanted`."""
    candidates: dict[int, Iterator[Entry]] = held.with_contents({*contents.values()}, is_example)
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


def _with_anonymous(
    change: ModelTransaction, removal: Change, parts: list[LabelledBatch], request: Unlearning
) -> Change:
    """Examples of which the ledger knows nothing come off the counts, if the class has any such."""
    model = change.live.model
    more, sizes = model.removal(parts, request.inputs), model.counts.class_examples()
    if not not_kept(model):
        raise guards.never_taught("the model holds no such example")
    for label, count in Counter(label for part in parts for label in part.labels).items():

        def in_class(held: Held, label: Label = label) -> bool:
            return is_kept(held) and held.label == label

        if (kept := model.holdings.count(in_class)) and count > sizes.get(label, count + kept) - kept:
            raise guards.never_taught(f"class {label!r} holds no such example")
    tally = Tally.join([removal.tally, more.tally])
    if removal.tally.labels:
        guards.check_removal(model.counts, -tally)
    return replace(
        removal, tally=tally, retracted=[*removal.retracted, *more.retracted], anonymous=more.anonymous
    )
