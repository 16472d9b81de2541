"""The routes under /v2."""

from functools import partial
from typing import Any

from fastapi import Request, Response

from bayeskeep.api.context import caller, context, header, read_body
from bayeskeep.api.inference import signature
from bayeskeep.api.inference.tensors import HEADER_LENGTH, Inference, Parameters, Tensor, decode, encode
from bayeskeep.api.metrics import Metrics
from bayeskeep.api.parsing import off_the_loop
from bayeskeep.api.responses import Json, Streamed
from bayeskeep.api.route import needs, new_router
from bayeskeep.errors import Invalid
from bayeskeep.service.service import Target

router = new_router("Open Inference Protocol")

_SMALL = 32 * 1024  # bytes that are parsed faster than they could be handed to a thread
_READ = needs("read", "path", tenants=True)
_EXAMPLE = {"inputs": [{"name": "input", "shape": [1], "datatype": "BYTES", "data": ["Claim your prize"]}]}
_BODIES = {
    "application/json": {"schema": {"type": "object", "required": ["inputs"]}, "example": _EXAMPLE},
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
}
_INFER: dict[str, Any] = {
    "openapi_extra": _READ | {"requestBody": {"required": True, "content": _BODIES}},
    "responses": {200: {"content": {"application/octet-stream": {}}}},
}


@router.post("/v2/models/{name}/infer", **_INFER)
async def v2_infer(name: str, request: Request) -> Response:
    """Predict from JSON or binary tensors."""
    return await _infer(request, name, None)


@router.post("/v2/models/{name}/versions/{version}/infer", **_INFER)
async def v2_infer_version(name: str, version: str, request: Request) -> Response:
    """The same with a version."""
    return await _infer(request, name, version)


@router.get("/v2", openapi_extra=needs("read", "own"))
async def v2_server(request: Request) -> Response:
    """The server's name and version."""
    extensions = ["binary_tensor_data"]  # not `model_repository`, which also has routes to load and unload
    return Json({"name": "bayeskeep", "version": request.app.version, "extensions": extensions})


@router.get("/v2/health/live", openapi_extra=needs(None))
async def v2_live() -> Response:
    """Any answer means live."""
    return Json({"live": True})


@router.get("/v2/health/ready", openapi_extra=needs(None))
async def v2_ready() -> Response:
    """Any answer means ready."""
    return Json({"ready": True})


@router.get("/v2/models/{name}", openapi_extra=_READ)
async def v2_model(name: str, request: Request) -> Response:
    """The model's versions, and the tensors that it takes and gives."""
    return await _metadata(request, name, None)


@router.get("/v2/models/{name}/versions/{version}", openapi_extra=_READ)
async def v2_model_version(name: str, version: str, request: Request) -> Response:
    """The same for a version."""
    return await _metadata(request, name, version)


@router.get("/v2/models/{name}/ready", openapi_extra=_READ)
async def v2_model_ready(name: str, request: Request) -> Response:
    """A model is ready once it has learned something."""
    return _readiness(await context(request).async_service.target(name))


@router.get("/v2/models/{name}/versions/{version}/ready", openapi_extra=_READ)
async def v2_model_version_ready(name: str, version: str, request: Request) -> Response:
    """The same for a version."""
    return _readiness(await context(request).async_service.target(name, version))


@router.post("/v2/repository/index", openapi_extra=needs("read", "own"))
async def v2_index(request: Request) -> Response:
    """The first thousand models that the key reaches, and whether each is ready."""
    shared = context(request)
    ready, empty = (
        {"state": "READY", "reason": ""},
        {"state": "UNAVAILABLE", "reason": "it has learned nothing"},
    )
    models = (await shared.async_service.call(shared.service.catalog, caller(request).models))["models"]
    return Json([{"name": each["name"], **(ready if each["examples"] else empty)} for each in models])


def _readiness(target: Target) -> Response:
    if not target.model.counts.total_examples:
        raise signature.not_ready(target)
    return Json({"name": target.name, "ready": True})


async def _metadata(request: Request, name: str, version: str | None) -> Response:
    shared = context(request)

    def describe() -> dict[str, Any]:
        model = shared.service.target(name, version).model
        return {
            "name": name,
            "versions": [str(number) for number in shared.service.live(name).versions],
            "platform": "bayeskeep",
            "inputs": signature.described_inputs(model),
            "outputs": signature.described_outputs(model),
        }

    return Json(await shared.async_service.call(describe))


async def _infer(request: Request, name: str, version: str | None) -> Response:
    shared, body = context(request), await read_body(request)
    if header(request, b"content-encoding") not in ("", "identity"):
        raise Invalid("compressed requests are not read: switch the client's request compression off")
    parse = partial(decode, body, header(request, HEADER_LENGTH.lower().encode()))
    asked, tensors = (
        parse() if len(body) <= _SMALL else await off_the_loop(shared.async_service, len(body), parse)
    )
    options = asked.parameters or Parameters()
    target = await shared.async_service.target(
        name, version, options.min_revision, caller(request).tenant_for(options.tenant)
    )
    size = signature.count_inputs(target.model, tensors)
    return await shared.async_service.compute(
        target, size, len(body), partial(_respond, shared.metrics, target, asked, tensors)
    )


def _respond(metrics: Metrics, target: Target, asked: Inference, tensors: dict[str, Tensor]) -> Response:
    metrics.note(prediction := signature.predicted(target, tensors))
    outputs, parameters = signature.answer(prediction)
    wanted = {each.name: each.parameters or Parameters() for each in asked.outputs or ()}
    for name, options in wanted.items():
        if name not in outputs:
            raise Invalid(f"this model has no output {name!r:.80}: ask for {', '.join(outputs)}")
        if options.classification:
            raise Invalid("the classification extension is not offered: ask for predict_proba and classes")
    wanted = wanted or dict.fromkeys(outputs, Parameters())
    usually = (asked.parameters or Parameters()).binary_data_output
    binary = {
        name for name, each in wanted.items() if (usually if each.binary_data is None else each.binary_data)
    }
    fields = {
        "id": asked.id or "",
        "model_name": target.name,
        "model_version": str(target.version or ""),
        "parameters": parameters,
    }
    head, pieces = encode(fields, {name: outputs[name] for name in wanted}, binary)
    media_type = "application/octet-stream" if binary else "application/json"
    headers = {HEADER_LENGTH: str(sum(map(len, head)))} if binary else {}
    if len(head) == 1:
        return Response(b"".join([*head, *pieces]), 200, headers, media_type)
    headers["Content-Length"] = str(sum(map(len, [*head, *pieces])))
    return Streamed(iter([*head, *pieces]), media_type, headers)
