"""Routes that create, describe, adjust and delete models."""

from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from bayeskeep import answers, limits
from bayeskeep.api.bodies import (
    EXAMPLE_MODEL,
    Body,
    Cursor,
    Labels,
    Revision,
    TargetAccuracy,
    Tenant,
    examples,
)
from bayeskeep.api.context import caller, context
from bayeskeep.api.responses import Json
from bayeskeep.api.route import needs, new_router
from bayeskeep.model.top_features import top_features
from bayeskeep.model.verdicts import Thresholds
from bayeskeep.service.models.losses import losses
from bayeskeep.service.records import NAME
from bayeskeep.spec import Column, Encoder, Input, Kind, Label, Settings, Vectorizer, resolve

router = new_router("Models")
_ADMIN = needs("admin", "path")


class SpecParts(Body):
    kind: Kind | None = Field(
        None, description="A named kind is the textbook one. Leave it out for the best default."
    )
    vectorizer: Vectorizer | None = Field(
        None, description='"standard", "classic", or an object with options.'
    )
    settings: Settings | None = None
    columns: dict[str, Column] | None = Field(
        None, description="A table's columns. Others are inferred when taught."
    )
    encoder: str | None = Field(
        None, max_length=limits.NAME_CHARACTERS, description="The name given to `bayeskeep encoders add`."
    )

    def named(self) -> dict[str, Any]:
        """Just what the caller gave, as plain data."""
        named = self.model_dump(mode="json", include=set(SpecParts.model_fields), exclude_unset=True)
        if self.vectorizer:
            named["vectorizer"] = {"name": self.vectorizer.family} | named["vectorizer"]
        return named


class NewModel(SpecParts):
    model_config = examples({"name": EXAMPLE_MODEL, "input": "text", "keep_examples": True})

    name: str = Field(json_schema_extra={"pattern": NAME})
    input: Input
    classes: Labels | None = None
    multilabel: bool = Field(False, description="Each example has a list of tags, in place of one label.")
    keep_examples: bool | None = Field(None, description="By default true, except for mail.")


class PolicyChange(Body):
    model_config = examples({"target_accuracy": 0.9})

    learning: bool | None = None
    closed_classes: bool | None = None
    max_features: int | None = None
    verdicts: Thresholds | None = None
    keep_examples: bool | None = Field(None, description="Switching it off deletes the inputs that are kept.")
    forget_after_days: float | None = Field(None, description="`null` switches forgetting off.")
    target_accuracy: TargetAccuracy = None
    retune: bool | None = Field(None, description="Whether it tunes itself again as it grows.")

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True)
        return {key: value for key, value in given.items() if value is not None or key == "forget_after_days"}


class Dropping(Body):
    model_config = examples({"label": "obsolete"})

    label: Label
    tenant: Tenant = None


class Renaming(Body):
    model_config = examples({"old": "access", "new": "login"})

    old: Label
    new: Label = Field(description="If this is a class already, the two are merged.")
    tenant: Tenant = None


class EncoderList(BaseModel):
    encoders: list[Encoder]


async def described(
    request: Request, name: str, status: int = 200, tenant: str | None = None, **more: Any
) -> Response:
    shared = context(request)
    return Json(await shared.async_service.call(shared.service.describe, name, tenant) | more, status)


@router.get("/models", response_model=answers.Catalog, openapi_extra=needs("read", "own"))
async def list_models(
    request: Request,
    prefix: Annotated[str, Query(max_length=limits.NAME_CHARACTERS)] = "",
    limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = limits.PAGE,
    cursor: Cursor = None,
) -> Response:
    """A page of the models that the key reaches, in the order of their names. It loads none of them."""
    shared, scopes = context(request), caller(request).models
    page = partial(shared.service.catalog, scopes, prefix, limit, cursor)
    return await shared.async_service.call(lambda: Json(page()))


@router.get("/encoders", response_model=EncoderList, openapi_extra=needs("read", "own"))
async def list_encoders(request: Request) -> Response:
    """The encoders that a new or rebuilt model can name. Only the command line adds one."""
    shared = context(request)
    found = await shared.async_service.call(shared.service.encoders.all)
    return Json({"encoders": [encoder.model_dump() for encoder in found]})


@router.post(
    "/models", status_code=201, response_model=answers.ModelInfo, openapi_extra=needs("admin", "body")
)
async def create_model(body: NewModel, request: Request) -> Response:
    """Create an empty model, to be taught with `/partial_fit`."""
    shared, spec = (
        context(request),
        resolve(
            body.input, body.kind, body.vectorizer, body.settings, body.columns, multilabel=body.multilabel
        ),
    )
    if body.encoder is not None:
        spec = spec.with_encoder(await shared.async_service.call(shared.service.encoders.named, body.encoder))
    await shared.async_service.call(
        shared.service.models.create, body.name, spec, body.classes or (), body.named(), body.keep_examples
    )
    return await described(request, body.name, 201)


@router.get("/models/{name}", response_model=answers.ModelInfo, openapi_extra=needs("read", "path"))
async def show_model(name: str, request: Request, tenant: Tenant = None) -> Response:
    """Describe a model. With a `tenant`, it is as it answers that tenant, with the tenant's own quality."""
    return await described(request, name, tenant=tenant)


@router.patch("/models/{name}", response_model=answers.ModelInfo, openapi_extra=_ADMIN)
async def change_policy(name: str, body: PolicyChange, request: Request) -> Response:
    """Switch learning, close the classes, keep or forget examples, or set limits and thresholds."""
    shared = context(request)
    await shared.async_service.change(name, partial(shared.service.models.set_policy, name, body.changes()))
    return await described(request, name)


@router.post("/models/{name}/preview_policy", response_model=answers.Losses, openapi_extra=_ADMIN)
async def preview_policy(name: str, body: PolicyChange, request: Request) -> Response:
    """What that change would take from the model and its tenants. Nothing is changed."""
    shared = context(request)
    work = partial(losses, shared.service.registry, name, body.changes())
    return await shared.async_service.in_thread(lambda: Json(work()), lane=name)


@router.delete("/models/{name}", status_code=204, openapi_extra=_ADMIN)
async def delete_model(name: str, request: Request, activated_revision: Revision | None = None) -> Response:
    """Delete a model, with every trace of its examples, versions and tenants.

    With `activated_revision`, only if it still has that."""
    shared = context(request)
    await shared.async_service.change(name, partial(shared.service.models.delete, name, activated_revision))
    return Response(status_code=204)


@router.post("/models/{name}/rename_class", response_model=answers.ModelInfo, openapi_extra=_ADMIN)
async def rename_class(name: str, body: Renaming, request: Request) -> Response:
    """Rename a class of the live model, or merge it into another."""
    shared = context(request)
    await shared.async_service.change(
        name, partial(shared.service.models.change_class, name, body.old, body.new, body.tenant)
    )
    return await described(request, name, tenant=body.tenant)


@router.post("/models/{name}/drop_class", response_model=answers.ModelInfo, openapi_extra=_ADMIN)
async def drop_class(name: str, body: Dropping, request: Request) -> Response:
    """Remove a class from the live model, with all its examples."""
    shared = context(request)
    await shared.async_service.change(
        name, partial(shared.service.models.change_class, name, body.label, None, body.tenant)
    )
    return await described(request, name, tenant=body.tenant)


@router.get(
    "/models/{name}/features", response_model=answers.TopFeatures, openapi_extra=needs("read", "path")
)
async def show_features(
    name: str, request: Request, top: Annotated[int, Query(ge=1, le=200)] = 10, version: str | None = None
) -> Response:
    """The features that most set each class apart."""
    async_service = context(request).async_service
    target = await async_service.target(name, version)
    return await async_service.in_thread(
        lambda: Json({"model": name, "classes": top_features(target.model, top)})
    )
