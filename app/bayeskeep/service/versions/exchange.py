"""Model files that leave a store or come into one, alone or with their examples."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import orjson
from pydantic import Field

from bayeskeep import limits, tags
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import BayeskeepError, Conflict, Damaged, Invalid, TooLarge, Unavailable
from bayeskeep.model import entries, file
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import ClassChange, Held, is_current, is_example, key_of
from bayeskeep.model.identity import check_ids, erased_hash, input_hashes, marks_to_check
from bayeskeep.model.labels import check_labels, taught_as
from bayeskeep.model.model import Model
from bayeskeep.service.examples.listing import as_json, from_json
from bayeskeep.service.models import classes
from bayeskeep.service.records import check_name
from bayeskeep.service.registry.held import HeldEntries, require_all_kept
from bayeskeep.service.registry.transaction import ModelTransaction, changing
from bayeskeep.service.versions.activation import Activation, NewVersion, add_version, load_version
from bayeskeep.spec import Frozen, Label
from bayeskeep.store import erased, heads, imports, models
from bayeskeep.store.database import in_chunks
from bayeskeep.store.heads import Head, new_token

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

_COMPARED = 10  # versions of the same size that an uploaded file is compared with


class _History(Frozen):
    """The first line of a file's examples."""

    class_changes: list[tuple[Label, Label | None]]
    erased: list[Annotated[str, Field(pattern="^[0-9a-f]{64}$")]]


class _Moved(Frozen):
    """Each further line. With no label it waits for one; with no input either, it was unlearned."""

    id: str
    input: Any
    label: Label | list[Label] | None
    weight: float = Field(ge=0, le=limits.WEIGHT)
    amount: int = Field(ge=1, le=2**31)
    corrected: bool
    taught: bool
    time: int = Field(ge=0, lt=2**32)
    content: int = Field(ge=0, lt=2**62)


def export(service: "Service", name: str, version: int | None, with_examples: bool = False) -> bytes:
    """The store notes the file, so that it is known if it comes back."""
    registry, live = service.registry, service.live(name)  # if the store is gone, this still saves the model
    if with_examples:
        data = _with_examples(service, name, version)
    else:
        data = file.dump(live.model) if version is None else registry.frozen_bytes(live, version)
    with suppress(Unavailable), registry.store.write() as tx:  # a full disk must not bar an export
        imports.note(tx, imports.source_of(name, data, "exported"))
        imports.note(tx, _since_erasure(live.head, data))
    return data


def upload(
    service: "Service",
    name: str,
    data: bytes,
    note: str,
    activate: bool = True,
    keep_lessons: bool | None = None,
) -> Activation:
    """Add a model file as a version.

    One that this model exported stands for that moment, as a frozen one does.
    """
    check_name(name)
    model = file.load(data)
    moved = file.examples_in(data)
    history, examples = _parsed(model, moved) if moved is not None else (None, [])
    with changing(service.registry, name, even_damaged=True) as change:
        ours = bool(change.head.alive) and imports.has(change.tx, imports.source_of(name, data, "exported"))
        keep = not ours if keep_lessons is None else keep_lessons
        if history:
            model = _take_examples(change, model, history, examples)
        elif model.counts.total_examples and not _adopt_holdings(change, model):
            if ours and not imports.has(change.tx, _since_erasure(change.head, data)):
                raise Conflict(
                    "examples were erased after this file was exported, and it may hold them: "
                    "export the model again",
                    "holds_erased",
                )
            model.holdings.from_file = True
        if keep and change.found and (history or model.holdings.from_file):
            model = _with_todays_names(change, model)
        keeps = history is not None or (
            not change.head.alive and service.config.keeps_examples_of(model.spec.input)
        )
        done = add_version(change, NewVersion(model, note, activate, keep, keep_examples=keeps, frozen=ours))
        change.head.journal.lessons += done.activated and any(entry.revision for entry in examples)
    service.maintenance.after_change(name, collect=True)
    return done


def _since_erasure(head: Head, data: bytes) -> str:
    """A file that was exported before any erasure has only the plain note."""
    erased_at = head.ledger.erased_at
    return imports.source_of(head.name, data, f"exported after {erased_at}" if erased_at else "exported")


def _with_examples(service: "Service", name: str, version: int | None) -> bytes:
    live, lines = service.registry.live(name), bytearray()
    with service.store.copying() as tx:
        if version is None:
            model = models.load_live(tx, heads.read(tx, name))[0]  # of the same moment as its entries
        else:
            row = live.catalog.rows[version]
            model = models.get(tx, name, row.file, row.sidecar, "its file")
        require_all_kept(name, model, "moving a model with its examples")
        changes = [(each.old, each.new) for each in model.holdings.class_changes]
        history = {"class_changes": changes, "erased": sorted(each.hex() for each in erased.hashes(tx, name))}
        lines += orjson.dumps(history, option=orjson.OPT_APPEND_NEWLINE)
        for page in HeldEntries(tx, name, model.holdings).each(is_current):
            for entry in page:
                line = {
                    "id": entry.id,
                    "input": as_json(entry.input),
                    "label": tags.shown(entry.held.label),
                    "weight": entry.weight,
                    "amount": entry.held.amount,
                    "corrected": entry.held.corrected,
                    "taught": bool(entry.revision),
                    "time": entry.time,
                    "content": entry.content,
                }
                lines += orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
            if len(lines) > limits.UPLOAD_BYTES:
                raise TooLarge(
                    f"a model file can take {limits.UPLOAD_BYTES:,} bytes, and this model's examples "
                    "take more: "
                    "move it with a backup"
                )
    return file.dump(model, bytes(lines))


def _parsed(model: Model, data: bytes) -> tuple[_History, list[Entry]]:
    """Entries whose keys have only their times. Nothing in a file is trusted until it has been checked."""
    try:
        first, *lines = map(orjson.loads, data.splitlines())
        history, found = _History.parse(first), [*_entries(model, map(_Moved.parse, lines))]
        check_ids([entry.id for entry in found])
        check_labels([label for each in history.class_changes for label in each if label is not None], ())
        examples = [entry for entry in found if is_example(entry.held)]
        counted = Model(model.spec)
        counted.known_vectors = model.counts.vectors
        for some in in_chunks(examples):
            counted.apply(entries.addition(counted, some))
        if {k: n for k, n in model.counts.class_examples().items() if n} != {
            k: n for k, n in counted.counts.class_examples().items() if n
        }:
            raise Invalid("they are not those that it counts")
    except (BayeskeepError, ValueError) as error:
        if getattr(error, "code", "") in ("encoder_missing", "extra_missing"):
            raise
        raise Invalid(f"this model file's examples are damaged ({error})", "bad_model_file") from None
    return history, found


def _entries(model: Model, lines: Iterator[_Moved]) -> Iterator[Entry]:
    for each in lines:
        input = from_json(each.input, model.spec)
        label = None if each.label is None or input is None else taught_as(model.spec, [each.label])[0]
        held = Held(label, each.amount, input is not None, corrected=each.corrected)
        content = each.content if input is None else input_hashes(model.spec, [input])[0]
        # No lesson has the first revision, so none here is older.
        yield Entry(key_of(each.time, 0), each.id, held, each.weight, int(each.taught), content, input)


def _take_examples(change: ModelTransaction, model: Model, history: _History, found: list[Entry]) -> Model:
    barred = erased.hashes(change.tx, change.name)

    def is_erased(entry: Entry) -> bool:
        marks = marks_to_check(model.spec, entry.input) if barred and entry.input is not None else set()
        return not barred.isdisjoint({erased_hash(entry.id), *marks})

    gone = [entry for entry in found if is_erased(entry)]
    if gone:
        model.apply(entries.removal(model, gone, []))
        model = model.copy()  # a fresh copy has no dead words in its memory
    rest = [entry for entry in found if not is_erased(entry)] if gone else found
    new = [e._replace(key=e.key + serial) for serial, e in enumerate(rest, change.next_serial())]
    change.add_entries(new)
    change.write_entries()
    model.holdings.hold((entry.key, entry.held) for entry in new)
    model.holdings.class_changes = [ClassChange(new_token(), *each) for each in history.class_changes]
    change.at_commit(erased.add, change.name, [*map(bytes.fromhex, history.erased)])
    return model


def _with_todays_names(change: ModelTransaction, model: Model) -> Model:
    """A file follows the model's changes to classes, as a training file does."""
    live, own = change.live.model, model.holdings.class_changes
    changes = live.holdings.class_changes
    for old, new in classes.obsolete_names(changes, live.counts.labels).items():
        model = classes.changed(change.tx, change.name, model, ClassChange(0, old, new))
    model.holdings.class_changes = [*changes] or [each for each in own if each.token]
    return model


def _adopt_holdings(change: ModelTransaction, model: Model) -> bool:
    """A file that equals the live model or a version gets its examples, so that they can be erased."""
    size, mine = model.counts.total_examples, model.snapshot()

    def equals(other: Model) -> bool:
        if (other.spec, other.counts.class_examples()) != (model.spec, model.counts.class_examples()):
            return False
        gap = Tally.join([mine.tally, -other.snapshot().tally]).netted()
        return not gap.amounts.any() and not any(any(sums.weighted) for sums in gap.moments.values())

    if change.found and equals(change.found.model):
        model.holdings = change.found.model.snapshot().holdings
        return True
    alike = [version for version in change.catalog.versions.values() if version.examples == size]
    for version in reversed(alike[-_COMPARED:]):
        with suppress(Damaged):
            if equals(other := load_version(change, version.version)):
                if version.holds_erased:
                    raise Conflict(
                        f"this file is version {version.version}, which holds examples that were erased: "
                        "train a new one",
                        "holds_erased",
                    )
                model.holdings = other.holdings
                return True
    return False
