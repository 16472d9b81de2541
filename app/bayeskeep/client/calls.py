"""The calls that both clients offer, written once and free of I/O."""

import threading
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal, TypedDict, Unpack, cast
from urllib.parse import quote

import httpx

from bayeskeep import answers, errors, limits
from bayeskeep.answers import Label
from bayeskeep.client.batching import batches, encoded, joined, placed
from bayeskeep.client.exchange import Request, Steps, T, error_from, exchange, parsed
from bayeskeep.client.frames import as_file, is_frame, listed, listed_inputs
from bayeskeep.outputs import replacing

Inputs = Any  # one input or many: strings, messages as bytes, rows of numbers, dicts, an array or a frame
Labels = Label | Iterable[Label]
Ids = str | int | Iterable[str | int]
Weights = float | Iterable[float]
Times = str | datetime | Iterable[str | datetime]
Watch = Callable[[answers.Job], object] | None

Data = Any  # a data file's path, or a data frame
_FIRST_POLL, _POLL = 0.01, 0.25  # seconds between two looks at a job


class Asking(TypedDict, total=False):
    version: int | str | None
    top_k: int | None
    min_confidence: float | None
    target_accuracy: float | None  # by default, that of the model's policy
    raw: bool
    tenant: str | None
    min_revision: int | None  # by default, that of this client's last change to the model


class Listing(TypedDict, total=False):
    label: Label | None
    q: str | None  # words that the input must all have
    order: Literal["newest", "oldest", "suspect", "unsure"]
    state: Literal["learned", "waiting", "unlearned", "all"]
    predicted: Label | None
    answered: Label | None
    before: str | None
    unkept: bool
    limit: int  # of one page
    tenant: str | None


class Policy(TypedDict, total=False):
    learning: bool
    closed_classes: bool
    max_features: int
    verdicts: Mapping[str, float | None]
    keep_examples: bool
    forget_after_days: float | None  # None switches forgetting off
    target_accuracy: float
    retune: bool


def connection(url: str, key: str | None, timeout: float) -> dict[str, Any]:
    """The options of an httpx client."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise errors.Invalid("the server's URL must look like http://localhost:8000")
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise errors.Invalid("the key must be one line of ASCII: copy it again")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return {
        "base_url": address,
        "headers": headers,
        "timeout": httpx.Timeout(timeout, connect=min(timeout, 5)),
    }


class Calls:
    def __init__(self, retries: int, batch_size: int) -> None:
        if not 1 <= batch_size <= limits.BATCH:
            raise errors.Invalid(f"batch_size must be from 1 to {limits.BATCH:,}")
        self._retries, self._batch_size = retries, batch_size
        self._written: dict[
            tuple[str, str | None], int
        ] = {}  # by model and tenant, the revision of this client's last change
        self._noting = threading.Lock()

    def predict(self, model: str, inputs: Inputs, **options: Unpack[Asking]) -> Steps[answers.Predictions]:
        """The likeliest class of each input."""
        return self._ask("/predict", model, inputs, options)

    def predict_proba(
        self, model: str, inputs: Inputs, **options: Unpack[Asking]
    ) -> Steps[answers.Probabilities]:
        """The probability of every class."""
        return self._ask("/predict_proba", model, inputs, options)

    def predict_log_proba(
        self, model: str, inputs: Inputs, **options: Unpack[Asking]
    ) -> Steps[answers.LogProbabilities]:
        """The logarithm of every class's probability; None for a class with no examples."""
        return self._ask("/predict_log_proba", model, inputs, options)

    def explain(
        self, model: str, inputs: Inputs, *, top: int = 10, **options: Unpack[Asking]
    ) -> Steps[answers.Explanations]:
        """The `top` features for each prediction, and those against it."""
        return self._ask("/explain", model, inputs, {**options, "top": top}, limits.EXPLAINED)

    def partial_fit(
        self,
        model: str,
        inputs: Inputs,
        labels: Labels,
        *,
        classes: Labels | None = None,
        weights: Weights | None = None,
        ids: Ids | None = None,
        correct: bool = False,
        times: Times | None = None,
        tenant: str | None = None,
        skip_erased: bool = False,
    ) -> Steps[answers.Learned]:
        """Learn examples. Each batch is one lesson, which is learned whole or not at all.

        `correct` says that the answers were wrong: each is learned as many times over as it needs.
        """
        columns = {"inputs": inputs, "labels": labels, "weights": weights, "ids": ids, "times": times}
        declared = None if classes is None else listed(classes)
        fields = {"model": model, "classes": declared or None, "correct": correct or None, "tenant": tenant}
        return self._teach("/partial_fit", model, columns, fields | {"skip_erased": skip_erased or None})

    def unlearn(
        self,
        model: str,
        inputs: Inputs = None,
        labels: Labels | None = None,
        *,
        weights: Weights | None = None,
        ids: Ids | None = None,
        tenant: str | None = None,
        revisions: Iterable[int] | None = None,
    ) -> Steps[answers.Unlearned]:
        """Take back examples: by `ids`, or as `inputs` with `labels`."""
        if (inputs is None) == (ids is None):
            raise errors.Invalid("give either ids, or inputs with labels")
        columns = {"inputs": inputs, "ids": ids, "labels": labels, "weights": weights, "revisions": revisions}
        return self._teach("/unlearn", model, columns, {"model": model, "tenant": tenant})

    def relabel(
        self,
        model: str,
        ids: Ids,
        label: Label | Sequence[Label],
        *,
        correct: bool = False,
        tenant: str | None = None,
        tags: Literal["set", "add", "remove"] = "set",
        revisions: Iterable[int] | None = None,
    ) -> Steps[answers.Relabelled]:
        """Give examples another label. Those that were waiting for one are learned.

        With `revisions`, one for each id, it is refused if an example has changed since you read it.
        """
        fields = {"label": label, "correct": correct, "tenant": tenant, "tags": tags}
        return self._teach(_path(model, "relabel"), model, {"ids": ids, "revisions": revisions}, fields)

    def add_unlabelled(
        self,
        model: str,
        inputs: Inputs,
        *,
        ids: Ids | None = None,
        tenant: str | None = None,
        skip_erased: bool = False,
    ) -> Steps[answers.Waiting]:
        """Keep inputs that have no label yet. `examples(order="unsure")` lists them."""
        fields = {"tenant": tenant, "skip_erased": skip_erased or None}
        return self._teach(_path(model, "examples"), model, {"inputs": inputs, "ids": ids}, fields)

    def add_unlabelled_file(self, /, model: str, path: Data, **options: Any) -> Steps[answers.Waiting]:
        """The same with a data file or a frame. Inputs that the model has already are passed over."""
        done: answers.Waiting = yield from self._send_file(_path(model, "examples_file"), path, options)
        self._note(model, options.get("tenant"), done["revision"])
        return done

    def claim(
        self,
        model: str,
        holder: str,
        *,
        limit: int = 20,
        ids: list[str] | None = None,
        tenant: str | None = None,
    ) -> Steps[answers.ExamplePage]:
        """The inputs that are most useful to label. For five minutes no other `holder` is handed the same."""
        return self._json(
            Request(
                "POST",
                _path(model, "claim"),
                encoded(_given(holder=holder, limit=limit, ids=ids, tenant=tenant)),
            )
        )

    def lesson(self, model: str, revision: int, *, tenant: str | None = None) -> Steps[answers.HeldLesson]:
        """How many examples are left of the lesson that was answered with this revision."""
        return self._json(Request("GET", _path(model, "lessons", str(revision)), query={"tenant": tenant}))

    def unlearn_lesson(
        self, model: str, revision: int, *, tenant: str | None = None
    ) -> Steps[answers.Unlearned]:
        """Undo what is left of that lesson, such as an added file, and put back what it replaced."""
        path = _path(model, "lessons", str(revision))
        return self._change(
            model, Request("DELETE", path, query={"tenant": tenant}, repeatable=False), tenant
        )

    def erase(
        self, model: str, ids: Ids, *, delete_versions: bool = False, tenant: str | None = None
    ) -> Steps[answers.Erased]:
        """Remove every trace of some examples, and refuse them from now on."""
        body = encoded(_given(ids=listed(ids), delete_versions=delete_versions, tenant=tenant))
        return self._change(model, Request("POST", _path(model, "erase"), body, repeatable=False), tenant)

    def examples(
        self, model: str, *, cursor: str | None = None, **listing: Unpack[Listing]
    ) -> Steps[answers.ExamplePage]:
        """One page of the kept examples. `cursor` is the `next` of the page before."""
        return self._json(Request("GET", _path(model, "examples"), query={**listing, "cursor": cursor}))

    def example(self, model: str, id: str | int, *, tenant: str | None = None) -> Steps[answers.Example]:
        """What the live model learned under an id."""
        return self._json(Request("GET", _path(model, "example"), query={"id": id, "tenant": tenant}))

    def similar(
        self, model: str, inputs: Inputs, *, top: int = 10, tenant: str | None = None
    ) -> Steps[answers.Similar]:
        """For each input, the kept examples that are most like it."""
        return self._batched("/similar", _given(model=model, top=top, tenant=tenant), inputs, limits.SIMILAR)

    def export(
        self,
        model: str,
        file: str | PathLike[str] | IO[bytes],
        *,
        format: Literal["jsonl", "csv"] | None = None,
        label: Label | None = None,
        q: str | None = None,
        tenant: str | None = None,
    ) -> Steps[None]:
        """Write the kept examples as a file to train on. A path gets the whole file or nothing.

        The format is CSV for a path that ends in `.csv`, and otherwise JSON Lines.
        """
        if not isinstance(file, str | PathLike):
            query = {"format": format, "label": label, "q": q, "tenant": tenant}
            request = Request("GET", _path(model, "export"), query=query, repeatable=False, sink=file)
            yield from exchange(request, self._retries)
            return
        format = format or ("csv" if Path(file).name.lower().endswith((".csv", ".csv.gz")) else "jsonl")
        with replacing(Path(file)) as stream:
            yield from self.export(model, stream, format=format, label=label, q=q, tenant=tenant)

    def tenants(
        self, model: str, *, limit: int = 100, cursor: str | None = None
    ) -> Steps[answers.TenantPage]:
        """One page of the tenants that hold examples. `cursor` is the `next` of the page before."""
        return self._json(Request("GET", _path(model, "tenants"), query={"limit": limit, "cursor": cursor}))

    def erase_tenant(self, model: str, tenant: str) -> Steps[answers.ErasedTenant]:
        """Remove a tenant and every trace of its examples."""
        self._written.pop((model, tenant), None)
        return self._json(
            Request("DELETE", _path(model, "tenants"), query={"tenant": tenant}, repeatable=False)
        )

    def evaluate(
        self,
        model: str,
        inputs: Inputs,
        labels: Labels,
        *,
        ids: Ids | None = None,
        versions: Sequence[int | str] = ("live",),
        keep_lessons: bool | None = None,
        include_learned: bool = False,
        tenant: str | None = None,
    ) -> Steps[answers.Comparison]:
        """Score labelled examples against each of `versions`.

        Those that the model has learned are left out.
        """
        rows = {"inputs": (yield from self._listed(model, inputs)), "labels": listed(labels)}
        how = _given(keep_lessons=keep_lessons, include_learned=include_learned, tenant=tenant)
        body = rows | how | _given(ids=None if ids is None else listed(ids), versions=listed(versions))
        return (yield from self._json(Request("POST", _path(model, "evaluate"), encoded(body))))

    def evaluate_file(self, /, model: str, path: Data, **options: Any) -> Steps[answers.Comparison]:
        """The same with a data file. The options are `versions` and the flags of `bayeskeep evaluate`."""
        return self._send_file(_path(model, "evaluate_file"), path, options)

    def preview(self, /, path: Data, **options: Any) -> Steps[dict[str, Any]]:
        """How a data file would be read, given the reading flags of `bayeskeep train`."""
        return self._send_file("/preview", path, options)

    def preview_add(self, /, model: str, path: Data, **options: Any) -> Steps[answers.Rehearsal]:
        """What `train` would change with `mode="add"` and `only_new`. Nothing is learned."""
        return self._send_file(_path(model, "preview_add"), path, options)

    def read_message(self, message: bytes) -> Steps[dict[str, str]]:
        """A mail message's subject and text, as the server reads them."""
        return self._json(
            Request("POST", "/read_message", message, headers={"Content-Type": "message/rfc822"})
        )

    def read_options(self, name: str, version: int | str | None = None) -> Steps[dict[str, Any]]:
        """How to read a file as the model's training files were read."""
        return self._json(Request("GET", _path(name, "read_options"), query={"version": version}))

    def features(
        self, name: str, *, top: int = 10, version: int | str | None = None
    ) -> Steps[dict[str, Any]]:
        """The features that most set each class apart."""
        return self._json(Request("GET", _path(name, "features"), query={"top": top, "version": version}))

    def catalog(
        self, *, prefix: str = "", limit: int = limits.PAGE, cursor: str | None = None
    ) -> Steps[answers.Catalog]:
        """One page of the models, with any that are out of service.

        `cursor` is the `next` of the page before.
        """
        return self._json(
            Request("GET", "/models", query={"prefix": prefix, "limit": limit, "cursor": cursor})
        )

    def models(self, *, prefix: str = "") -> Steps[list[answers.ModelSummary]]:
        """All those that the key reaches."""
        return self._all("/models", "models", {"prefix": prefix})

    def model(self, name: str, *, tenant: str | None = None) -> Steps[answers.ModelInfo]:
        return self._json(Request("GET", _path(name), query={"tenant": tenant}))

    def create(
        self,
        name: str,
        input: Literal["text", "mail", "numbers", "table"],
        kind: str | None = None,
        *,
        vectorizer: str | Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        columns: Mapping[str, Any] | None = None,
        classes: Sequence[answers.Label] | None = None,
        keep_examples: bool | None = None,
        encoder: str | None = None,
        multilabel: bool | None = None,
    ) -> Steps[answers.ModelInfo]:
        """Create an empty model. With `multilabel`, each of its labels is a list of tags."""
        spec = {
            "input": input,
            "kind": kind,
            "vectorizer": vectorizer,
            "settings": settings,
            "columns": columns,
            "classes": classes,
            **_given(encoder=encoder, keep_examples=keep_examples, multilabel=multilabel),
        }
        return self._change(
            name, Request("POST", "/models", encoded({"name": name, **spec}), repeatable=False)
        )

    def set_policy(self, name: str, **changes: Unpack[Policy]) -> Steps[answers.ModelInfo]:
        """Change what is given, and leave the rest."""
        return self._change(name, Request("PATCH", _path(name), encoded(changes)))

    def rename_class(
        self, name: str, old: Label, new: Label, *, tenant: str | None = None
    ) -> Steps[answers.ModelInfo]:
        """If `new` is a class already, the two are merged."""
        body = encoded(_given(old=old, new=new, tenant=tenant))
        return self._change(
            name, Request("POST", _path(name, "rename_class"), body, repeatable=False), tenant
        )

    def drop_class(self, name: str, label: Label, *, tenant: str | None = None) -> Steps[answers.ModelInfo]:
        """Remove a class with all its examples."""
        body = encoded(_given(label=label, tenant=tenant))
        return self._change(name, Request("POST", _path(name, "drop_class"), body, repeatable=False), tenant)

    def delete(self, name: str) -> Steps[None]:
        """Delete a model with its versions and tenants."""
        yield from exchange(Request("DELETE", _path(name), repeatable=False), self._retries)
        with self._noting:
            self._written = {key: revision for key, revision in self._written.items() if key[0] != name}

    def freeze(self, name: str, note: str = "") -> Steps[answers.Version]:
        """Keep the live model as a new version."""
        body = encoded({"note": note})
        return self._change(name, Request("POST", _path(name, "versions"), body, repeatable=False))

    def versions(self, name: str) -> Steps[answers.Versions]:
        return self._json(Request("GET", _path(name, "versions")))

    def version(self, name: str, version: int | str) -> Steps[answers.Version]:
        """With the `report` of the job that made it."""
        return self._json(Request("GET", _path(name, "versions", str(version))))

    def delete_version(self, name: str, version: int | str) -> Steps[None]:
        request = Request("DELETE", _path(name, "versions", str(version)), repeatable=False)
        yield from exchange(request, self._retries)

    def delete_alias(self, name: str, alias: str) -> Steps[None]:
        yield from exchange(Request("DELETE", _path(name, "aliases", alias), repeatable=False), self._retries)

    def alias(self, name: str, alias: str, version: int | str) -> Steps[answers.ModelInfo]:
        return self._change(
            name, Request("PUT", _path(name, "aliases", alias), encoded({"version": version}))
        )

    def activate(
        self,
        name: str,
        version: int | str,
        *,
        lessons_from: int | str | None = None,
        keep_lessons: bool | None = None,
    ) -> Steps[answers.Activated]:
        """Make a version the live model. It keeps what was taught, unless a user froze it."""
        body = encoded(_given(version=version, lessons_from=lessons_from, keep_lessons=keep_lessons))
        return self._change(name, Request("POST", _path(name, "activate"), body, repeatable=False))

    def download(
        self, name: str, version: int | str | None = None, *, examples: bool = False
    ) -> Steps[bytes]:
        """The model file of the live model, or of a version.

        With its `examples`, another store can rebuild it.
        """
        request = Request(
            "GET", _path(name, "file"), query={"version": version, "examples": examples or None}
        )
        return (yield from exchange(request, self._retries)).content

    def upload(
        self,
        name: str,
        path: str | PathLike[str],
        *,
        activate: bool = True,
        keep_lessons: bool | None = None,
        note: str = "",
    ) -> Steps[answers.Activation]:
        """Add a model file, such as `NaiveBayes.save` writes, as a new version."""
        query = {"activate": activate, "keep_lessons": keep_lessons, "note": note}
        request = Request("PUT", _path(name, "file"), Path(path), query, repeatable=False)
        done: answers.Activation = yield from self._json(request)
        yield from self._change(name, Request("GET", _path(name)))
        return done

    def train(
        self,
        /,
        name: str,
        path: Data,
        *,
        mode: Literal["retrain", "add"] = "retrain",
        watch: Watch = None,
        **options: Any,
    ) -> Steps[dict[str, Any]]:
        """Send a data file or a frame, and wait for the result.

        The options are the flags of `bayeskeep train`.
        """
        job: answers.Job = yield from self._send_file(
            _path(name, "train"), path, {"mode": mode, **options}, False
        )
        return (yield from self._result(job, watch))

    def rebuild(
        self, /, name: str, *, activate: bool = True, note: str = "", watch: Watch = None, **spec: Any
    ) -> Steps[dict[str, Any]]:
        """Tune and count again from the kept examples, and wait for the result.

        `spec` may name the `kind`, `vectorizer`, `settings`, `columns` and `encoder`, as `create` does.
        """
        body = encoded({"activate": activate, "note": note, **spec})
        job: answers.Job = yield from self._json(
            Request("POST", _path(name, "rebuild"), body, repeatable=False)
        )
        return (yield from self._result(job, watch))

    def jobs(self, model: str | None = None, *, limit: int = 50) -> Steps[list[answers.Job]]:
        """Those of the last 24 hours, the newest first."""
        request = Request("GET", "/jobs", query={"model": model, "limit": limit})
        answer: dict[str, list[answers.Job]] = yield from self._json(request)
        return answer["jobs"]

    def job(self, id: str) -> Steps[answers.Job]:
        return self._json(Request("GET", _path(id, under="/jobs")))

    def cancel_job(self, id: str) -> Steps[answers.Job]:
        """It then changes nothing."""
        return self._json(Request("DELETE", _path(id, under="/jobs")))

    def create_key(
        self,
        role: answers.Role,
        models: str | Iterable[str],
        *,
        tenant: str | None = None,
        expires: str | datetime | None = None,
        note: str = "",
    ) -> Steps[answers.NewKey]:
        """`models` are names, or prefixes such as `acme-*`. The answer's `key` is never shown again."""
        body = encoded(_given(role=role, models=listed(models), tenant=tenant, expires=expires, note=note))
        return self._json(Request("POST", "/keys", body, repeatable=False))

    def keys(self) -> Steps[list[answers.Key]]:
        """The store's keys, without their secrets."""
        return self._all("/keys", "keys", {})

    def revoke_key(self, id: str) -> Steps[None]:
        yield from exchange(Request("DELETE", _path(id, under="/keys"), repeatable=False), self._retries)

    def whoami(self) -> Steps[answers.Caller]:
        """What this client's key allows."""
        return self._json(Request("GET", "/whoami"))

    def _result(self, job: answers.Job, watch: Watch) -> Steps[dict[str, Any]]:
        wait = _FIRST_POLL
        while job["state"] in ("queued", "running"):
            if watch:
                watch(job)
            yield (wait := min(1.2 * wait, _POLL))
            job = yield from self.job(job["job"])
        if job["state"] == "failed":
            raise error_from(_JOB_ERRORS.get(job.get("type", ""), errors.BayeskeepError), job)
        name, tenant = job["model"], job.get("tenant")
        yield from self._change(name, Request("GET", _path(name), query={"tenant": tenant}), tenant)
        return job["result"]

    def _all(self, route: str, field: str, query: Mapping[str, Any]) -> Steps[list[Any]]:
        found, cursor = [], None
        while True:
            page: dict[str, Any] = yield from self._json(
                Request("GET", route, query={**query, "cursor": cursor})
            )
            found += page[field]
            if (cursor := page["next"]) is None:
                return found

    def _send_file(
        self, route: str, data: Data, options: Mapping[str, Any], repeatable: bool = True
    ) -> Steps[T]:
        with as_file(data) as (path, filename):
            query = {"filename": filename, **options}
            return (yield from self._json(Request("POST", route, path, query, repeatable=repeatable)))

    def _listed(self, model: str, inputs: Inputs) -> Steps[list[Any]]:
        """A frame's columns are fitted to the model."""
        return listed_inputs(inputs, (yield from self.model(model)) if is_frame(inputs) else None)

    def _json(self, request: Request) -> Steps[T]:
        return cast(T, parsed((yield from exchange(request, self._retries))))

    def _change(self, model: str, request: Request, tenant: str | None = None) -> Steps[T]:
        answer: dict[str, Any] = yield from self._json(request)
        self._note(model, tenant, answer["revision"])
        return cast(T, answer)

    def _note(self, model: str, tenant: str | None, revision: int) -> None:
        with self._noting:
            self._written[model, tenant] = max(self._written.get((model, tenant), 0), revision)

    def _ask(
        self, route: str, model: str, inputs: Inputs, options: Mapping[str, Any], most: int = limits.BATCH
    ) -> Steps[T]:
        written = max(self._written.get((model, each), 0) for each in (None, options.get("tenant")))
        return self._batched(
            route, _given(**{"model": model, "min_revision": written or None, **options}), inputs, most
        )

    def _batched(self, route: str, fields: dict[str, Any], inputs: Inputs, most: int) -> Steps[T]:
        rows = yield from self._listed(fields["model"], inputs)
        parts: list[dict[str, Any]] = []
        for start, batch in batches({"inputs": rows}, min(most, self._batch_size)):
            try:
                parts.append((yield from self._json(Request("POST", route, encoded(fields | batch)))))
            except errors.BayeskeepError as error:
                raise placed(error, start) from None
            if "version" in parts[0]:
                fields["version"] = parts[0]["version"]  # an alias may move between two batches
        return cast(T, joined(parts))

    def _teach(
        self, route: str, model: str, columns: Mapping[str, Any], fields: Mapping[str, Any]
    ) -> Steps[T]:
        given = {}
        for name, values in _given(**columns).items():
            given[name] = (yield from self._listed(model, values)) if name == "inputs" else listed(values)
        most = min(self._batch_size, limits.CORRECTED) if fields.get("correct") else self._batch_size
        parts: list[dict[str, Any]] = []
        for start, batch in batches(given, most):
            key = {"Idempotency-Key": uuid.uuid4().hex}  # every retry carries the same one
            try:
                request = Request("POST", route, encoded(_given(**fields) | batch), headers=key)
                parts.append((yield from self._change(model, request, fields.get("tenant"))))
            except errors.BayeskeepError as error:
                fault = placed(error, start)
                if start:
                    fault.add_note(f"The first {start:,} examples went in earlier batches, which stand.")
                raise fault from None
        return cast(T, joined(parts))


_JOB_ERRORS = errors.KINDS | {"Damaged": errors.Unavailable}  # as over HTTP


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _path(*parts: str, under: str = "/models") -> str:
    """A name stays one segment of the path, whatever it holds. Users' own text goes in the query."""
    for part in parts:
        if not part.strip(".") or "/" in part:
            raise errors.Invalid(f"{part!r:.80} cannot name a model, a version, an alias, a job or a key")
    return "/".join([under, *(quote(part, errors="replace") for part in parts)])
