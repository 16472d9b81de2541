"""FastAPI is passed over only on the hot routes, and only when they ask nothing of it."""

import asyncio
import json
import re

import pytest
from fastapi import Depends, Request
from fastapi.middleware import Middleware
from fastapi.middleware.gzip import GZipMiddleware

from bayeskeep.api import create_app
from bayeskeep.api.bodies import Body
from bayeskeep.api.responses import Json
from bayeskeep.api.route import HOT, Route, new_router
from bayeskeep.config import Config
from bayeskeep.errors import Forbidden
from tests.in_process import serving


class Note(Body):
    text: str = ""


async def echo(body: Note, request: Request):
    return Json({"text": body.text})


def refuse():
    raise Forbidden("the dependency ran")


@pytest.fixture
def app(tmp_path):
    return create_app(Config(store=str(tmp_path), keys={"admin": ("k",)}))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(
        create_app(Config(store=str(tmp_path_factory.mktemp("store")), keys={"admin": ("k",)}))
    ) as client:
        yield client


def test_the_hot_routes_are_those_that_are_listed(app):
    assert {route.path for route in app.routes if getattr(route, "is_hot", False)} == set(HOT)


@pytest.mark.parametrize("path", ["/predict", "/predict_proba", "/predict_log_proba"])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"inputs": ["Free prize!", "Lunch?"], "top_k": 2, "raw": True, "min_confidence": 0.9}, 200),
        ({"model": "iris", "inputs": [5, 3, 1, 0], "version": 1, "min_revision": 0}, 200),
        ({"inputs": "Lunch?", "tenant": "new"}, 200),
        ({"inputs": []}, 200),
        ({"inputs": [1]}, 422),
        ({"inputs": "Lunch?", "colour": "red"}, 422),
        ({"model": "none", "inputs": "Lunch?"}, 404),
    ],
)
def test_the_shortcut_answers_as_the_usual_way_does(client, path, body, status):
    def ask(content):
        response = client.post(path, content=content, headers={"X-Request-Id": "mine"})
        return response.status_code, response.content, {**response.headers, "date": ""}

    usual = ask(iter([json.dumps(body).encode()]))  # a body of no declared length
    assert usual[0] == status
    assert ask(json.dumps(body)) == usual


def test_the_shortcut_starts_no_task_and_still_needs_the_key_and_is_counted(client, monkeypatch):
    def counted():
        return float(re.search(r'predictions_total{model="spam"} (.*)', client.get("/metrics").text)[1])

    client.post("/predict", json={"inputs": "Lunch?"})
    before = counted()
    assert (
        client.post("/predict", json={"inputs": "a"}, headers={"Authorization": "Bearer x"}).status_code
        == 401
    )
    monkeypatch.delattr(Route, "serve_hot")
    assert client.post("/predict", json={"inputs": ["Lunch?", "Tea?"]}).is_success
    assert counted() == before + 2


def test_another_middleware_sees_predictions(app):
    app.add_middleware(GZipMiddleware, minimum_size=1)
    with serving(app) as client:
        assert client.post("/predict", json={"inputs": "Lunch?"}).headers["content-encoding"] == "gzip"


@pytest.mark.parametrize("path", ["/note", "/predict"])
def test_a_routes_dependency_runs(app, path):
    router = new_router("Notes")
    router.post(path, dependencies=[Depends(refuse)])(echo)
    app.router.routes[:] = router.routes
    with serving(app) as client:
        assert client.post(path, json={}).json()["error"] == "the dependency ran"


def test_an_included_router_keeps_its_dependency_and_its_need_for_a_key(app):
    router = new_router("Notes")
    router.post("/predict")(echo)
    app.include_router(router, prefix="/more", dependencies=[Depends(refuse)])
    with serving(app) as client:
        assert client.post("/more/predict", json={}).status_code == 403
        assert client.post("/more/predict", json={}, headers={"Authorization": ""}).status_code == 401


@pytest.mark.parametrize(("body", "text"), [(b"", ""), (b'\xef\xbb\xbf{"text": "a"}', "a")])
def test_other_routes_take_query_parameters_and_any_content_type(app, body, text):
    router = new_router("Notes")

    @router.post("/note")
    async def repeat(body: Note, times: int):
        return Json({"text": body.text * times})

    app.router.routes.extend(router.routes)
    with serving(app) as client:
        answer = client.post("/note?times=2", content=body, headers={"Content-Type": "text/plain"})
        assert answer.json() == {"text": text * 2}


def test_a_body_that_could_not_be_guarded_is_refused():
    async def two(first: Note, second: Note): ...

    with pytest.raises(TypeError, match="one parameter"):
        new_router("Notes").post("/note")(two)


@pytest.mark.parametrize(
    "change",
    [
        lambda app: app.router.dependencies.append(Depends(refuse)),
        lambda app: app.user_middleware.append(Middleware(GZipMiddleware)),
    ],
)
def test_the_app_does_not_start_with_something_that_would_never_run(app, change):
    change(app)

    async def start():
        async with app.router.lifespan_context(app):
            pass

    with pytest.raises(RuntimeError, match="would"):
        asyncio.run(start())
