"""What can be asked of a model's queue, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from bayeskeep import limits
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.identity import check_ids, input_hashes, own_ids
from bayeskeep.model.labels import taught_as
from bayeskeep.model.model import Model
from bayeskeep.service.jobs.lease import Job
from bayeskeep.spec import Label
from bayeskeep.store.receipts import IdempotencyKey


class Read(NamedTuple):
    """A request's examples, as one model reads them."""

    parts: list[LabelledBatch]
    ids: Sequence[str] | None  # the caller's, or the messages' own
    contents: list[int]


@dataclass
class Request:
    """All of it happens or none of it."""

    model: str
    inputs: Sequence[Any] = ()
    labels: Sequence[Any] = ()  # for a model with tags, lists until they are packed
    weights: Sequence[float] | None = None
    ids: Sequence[str] | None = None
    idempotency: IdempotencyKey | None = None
    tenant: str | None = field(default=None, kw_only=True)
    skip_erased: bool = field(
        default=False, kw_only=True
    )  # the inputs are a file's, so pass over erased ones
    # For each id, the revision that the caller saw it at. It is refused if one has changed since.
    revisions: Sequence[int] | None = field(default=None, kw_only=True)
    job: Job | None = field(default=None, kw_only=True)  # whose result this is
    _read: tuple[Any, Any, Read] | None = field(default=None, init=False, repr=False)

    @property
    def is_read(self) -> bool:
        return self._read is not None

    def read(self, model: Model) -> Read:
        """Before the model is locked; and again only if it reads differently by then."""
        if self._read is None or self._read[0] is not model.spec or self._read[1] is not model.counts.columns:
            spec, columns = model.spec, model.counts.columns
            self.inputs, self.labels = model.reader.as_taught(self.inputs), taught_as(spec, self.labels)
            self._read = spec, columns, self._read_by(model)
        return self._read[2]

    def _read_by(self, model: Model) -> Read:
        check_ids(self.ids or ())
        return Read([], self.ids, [])

    def _one_each(self, name: str, values: Sequence[Any] | None) -> None:
        if values is not None and len(values) != len(self.inputs):
            raise Invalid(f"there are {len(self.inputs)} inputs but {len(values)} {name}: send one for each")


@dataclass
class Lesson(Request):
    classes: Sequence[Label] = ()  # to declare
    correct: bool = False
    times: Sequence[int] | None = None  # in seconds since 1970
    contradicting: Sequence[list[str]] = field(default=(), init=False)  # of corrections, once it is prepared

    def _read_by(self, model: Model) -> Read:
        ids = own_ids(model.spec, self.inputs) if self.ids is None else self.ids
        check_ids(ids or ())
        self._one_each("ids", ids)
        self._one_each("times", self.times)
        if self.correct and len(self.inputs) > limits.CORRECTED:
            raise TooLarge(f"a request can hold {limits.CORRECTED:,} corrections: send fewer at a time")
        parts = model.parts(self.inputs, self.labels, self.weights)
        return Read(parts, ids, input_hashes(model.spec, self.inputs))


@dataclass
class Unlearning(Request):
    """By `ids`; or by `inputs`, with their labels and weights."""

    # By place, the contents of kept examples that are written differently and read the same.
    rewritten: dict[int, int] = field(default_factory=dict)

    def _read_by(self, model: Model) -> Read:
        ids = own_ids(model.spec, self.inputs) if self.ids is None else self.ids
        if ids is not None:
            check_ids(ids)
            return Read([], ids, [])
        parts = model.parts(self.inputs, self.labels, self.weights)
        return Read(parts, None, input_hashes(model.spec, self.inputs))


@dataclass
class Relabelling(Request):
    """Gives `ids` the one label in `labels`, whether they were learned or are waiting."""

    correct: bool = False
    tags: Literal["set", "add", "remove"] = "set"  # what to do with the label's tags


@dataclass
class Undoing(Request):
    """Takes back what is left of one lesson, and puts back what it replaced."""

    keys: Sequence[int] = ()  # of the entries that it wrote


@dataclass
class Unlabelled(Request):
    """`inputs` that wait for a label, and are not learned."""

    def _read_by(self, model: Model) -> Read:
        ids = own_ids(model.spec, self.inputs) if self.ids is None else self.ids
        check_ids(ids or ())
        self._one_each("ids", ids)
        for _ in model.reader.batches(self.inputs, model.reader.extended(self.inputs, model.counts.columns)):
            pass  # an input that could not be learned is refused now
        return Read([], ids, input_hashes(model.spec, self.inputs))


@dataclass
class Result:
    """A field that is None does not apply to the request."""

    model: str = ""
    revision: int = 0
    learned: int | None = None
    new_classes: list[Label] | None = None
    replaced: int | None = None
    unchanged: int | None = None
    unlearned: int | None = None
    restored: int | None = None
    erased: int | None = None  # how many inputs were passed over for having been erased
    waiting: int | None = None  # how many examples now wait for a label
    ids: list[str | None] | None = None
    unknown_ids: list[str] | None = None
    erased_ids: list[str] | None = None
    predictions: list[Any] | None = None
    amounts: list[int] | None = None
    contradicting: list[list[str]] | None = None
    verdicts: list[str] | None = None
    warnings: list[str] | None = None

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
