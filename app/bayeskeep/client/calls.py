"""The calls that both clients offer, written once and free of I/O."""

import threading
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast
from urllib.parse import quote

import httpx

from bayeskeep import errors, limits
from bayeskeep.client import answers
from bayeskeep.client.answers import Label
from bayeskeep.client.batching import batches, encoded, joined, listed, listed_inputs, placed
from bayeskeep.client.exchange import Request, Steps, T, exchange, parsed

Inputs = Any  # one input or many: strings, messages as bytes, rows of numbers, dicts, an array or a frame
Labels = Label | Iterable[Label]
Ids = str | int | Iterable[str | int]
Weights = float | Iterable[float]

_POLL = 0.25  # seconds between two looks at a job


class Asking(TypedDict, total=False):
    version: int | str | None
    top_k: int | None
    min_confidence: float | None
    raw: bool
    min_revision: int | None  # by default, that of this client's last change to the model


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
        self._written: dict[str, int] = {}  # by model, the revision of this client's last change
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
    ) -> Steps[answers.Learned]:
        """Learn examples. Each batch is one lesson, which is learned whole or not at all."""
        columns = {"inputs": listed_inputs(inputs), "labels": labels, "weights": weights, "ids": ids}
        return self._teach("/partial_fit", model, columns, None if classes is None else listed(classes))

    def unlearn(
        self,
        model: str,
        inputs: Inputs = None,
        labels: Labels | None = None,
        *,
        weights: Weights | None = None,
        ids: Ids | None = None,
    ) -> Steps[answers.Unlearned]:
        """Take back examples: by `ids`, or as `inputs` with `labels`."""
        if (inputs is None) == (ids is None):
            raise errors.Invalid("give either ids, or inputs with labels")
        rows = None if inputs is None else listed_inputs(inputs)
        return self._teach(
            "/unlearn", model, {"inputs": rows, "ids": ids, "labels": labels, "weights": weights}
        )

    def models(self) -> Steps[list[answers.ModelInfo]]:
        answer: dict[str, list[answers.ModelInfo]] = yield from self._json(Request("GET", "/models"))
        return answer["models"]

    def model(self, name: str) -> Steps[answers.ModelInfo]:
        return self._json(Request("GET", _path(name)))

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
    ) -> Steps[answers.ModelInfo]:
        """Create an empty model."""
        spec = {
            "input": input,
            "kind": kind,
            "vectorizer": vectorizer,
            "settings": settings,
            "columns": columns,
            "classes": classes,
        }
        return self._change(
            name, Request("POST", "/models", encoded({"name": name, **spec}), repeatable=False)
        )

    def delete(self, name: str) -> Steps[None]:
        """Delete a model with its versions."""
        yield from exchange(Request("DELETE", _path(name), repeatable=False), self._retries)
        self._written.pop(name, None)

    def freeze(self, name: str, note: str = "") -> Steps[answers.Version]:
        """Keep the live model as a new version."""
        body = encoded({"note": note})
        return self._change(name, Request("POST", _path(name, "versions"), body, repeatable=False))

    def alias(self, name: str, alias: str, version: int | str) -> Steps[answers.ModelInfo]:
        return self._change(
            name, Request("PUT", _path(name, "aliases", alias), encoded({"version": version}))
        )

    def activate(
        self, name: str, version: int | str, *, keep_lessons_after: int | None = None
    ) -> Steps[answers.Activated]:
        """Make a version the live model."""
        body = encoded({"version": version, "keep_lessons_after": keep_lessons_after})
        return self._change(name, Request("POST", _path(name, "activate"), body, repeatable=False))

    def download(self, name: str, version: int | str | None = None) -> Steps[bytes]:
        """The model file of the live model, or of a version."""
        request = Request("GET", _path(name, "file"), query={"version": version})
        return (yield from exchange(request, self._retries)).content

    def upload(
        self, name: str, path: str | PathLike[str], *, activate: bool = True, note: str = ""
    ) -> Steps[answers.Activation]:
        """Add a model file, such as `NaiveBayes.save` writes, as a new version."""
        query = {"activate": activate, "note": note}
        request = Request("PUT", _path(name, "file"), Path(path), query, repeatable=False)
        done: answers.Activation = yield from self._json(request)
        yield from self._change(name, Request("GET", _path(name)))
        return done

    def train(
        self,
        /,
        name: str,
        path: str | PathLike[str],
        *,
        mode: Literal["retrain", "add"] = "retrain",
        watch: Callable[[answers.Job], object] | None = None,
        **options: Any,
    ) -> Steps[dict[str, Any]]:
        """Send a data file, and wait for the result. The options are the flags of `bayeskeep train`."""
        query = {"mode": mode, "filename": Path(path).name, **options}
        request = Request("POST", _path(name, "train"), Path(path), query, repeatable=False)
        job: answers.Job = yield from self._json(request)
        while job["state"] in ("queued", "running"):
            if watch:
                watch(job)
            yield _POLL
            job = yield from self._json(Request("GET", f"/jobs/{job['job']}"))
        if job["state"] == "failed":
            raise _JOB_ERRORS.get(job["code"], errors.Invalid)(job["error"], job["code"])
        yield from self._change(name, Request("GET", _path(name)))
        return job["result"]

    def _json(self, request: Request) -> Steps[T]:
        return cast(T, parsed((yield from exchange(request, self._retries))))

    def _change(self, model: str, request: Request) -> Steps[T]:
        answer: dict[str, Any] = yield from self._json(request)
        with self._noting:
            self._written[model] = max(self._written.get(model, 0), answer["revision"])
        return cast(T, answer)

    def _ask(
        self, route: str, model: str, inputs: Inputs, options: Mapping[str, Any], most: int = limits.BATCH
    ) -> Steps[T]:
        fields = {"model": model, "min_revision": self._written.get(model), **options}
        parts: list[dict[str, Any]] = []
        for start, batch in batches({"inputs": listed_inputs(inputs)}, min(most, self._batch_size)):
            try:
                parts.append((yield from self._json(Request("POST", route, encoded(fields | batch)))))
            except errors.BayeskeepError as error:
                raise placed(error, start) from None
            fields["version"] = parts[0]["version"]  # an alias may move between two batches
        return cast(T, joined(parts))

    def _teach(
        self, route: str, model: str, columns: Mapping[str, Any], classes: list[Label] | None = None
    ) -> Steps[T]:
        given = {name: listed(values) for name, values in columns.items() if values is not None}
        fields = {"model": model, "classes": classes} if classes else {"model": model}
        parts: list[dict[str, Any]] = []
        for start, batch in batches(given, self._batch_size):
            key = {"Idempotency-Key": uuid.uuid4().hex}  # every retry carries the same one
            try:
                request = Request("POST", route, encoded(fields | batch), headers=key)
                parts.append((yield from self._change(model, request)))
            except errors.BayeskeepError as error:
                fault = placed(error, start)
                if start:
                    fault.add_note(f"The first {start:,} examples went in earlier batches, which stand.")
                raise fault from None
        return cast(T, joined(parts))


_JOB_ERRORS: dict[str, type[errors.BayeskeepError]] = {
    "too_large": errors.TooLarge,
    "conflict": errors.Conflict,
    "model_not_found": errors.NotFound,
    "unavailable": errors.Unavailable,
    "interrupted": errors.Unavailable,
    "internal_error": errors.BayeskeepError,
}


def _path(*parts: str) -> str:
    """A name stays one segment of the path, whatever it holds."""
    for part in parts:
        if not part.strip(".") or "/" in part:
            raise errors.Invalid(f"{part!r:.80} cannot name a model or an alias")
    return "/".join(["/models", *(quote(part, errors="replace") for part in parts)])
