"""Each target makes an input, yields it for the report, and then tries it.

A fault is any exception but one of Bayeskeep's own, a 500, or a broken assertion.
"""

import asyncio
import json
import logging
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import get_args
from unittest import mock

import httpx
import numpy as np
import safetensors.numpy
from pydantic_core import from_json

from bayeskeep.api import create_app, parsing
from bayeskeep.config import Config
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.errors import BayeskeepError
from bayeskeep.features import mail
from bayeskeep.features.text import TextVectorizer
from bayeskeep.mailserver import listening, spamd
from bayeskeep.mailserver.filter import MailFilter
from bayeskeep.model import file
from bayeskeep.spec import Vectorizer
from tests.fuzz import seeds
from tests.fuzz.mutation import mutated, reshaped, text

NAMES = get_args(Vectorizer.model_fields["name"].annotation)


class Running(logging.Handler):
    """The app and spamd in this process, with a model of each sort. It keeps the failures that they log."""

    def __init__(self, folder, runner):
        super().__init__(logging.ERROR)
        self.folder, self.run, self.failures = folder, runner.run, []

    def emit(self, record):
        self.failures.append(record.exc_info[1] if record.exc_info else AssertionError(record.getMessage()))

    async def start(self, stack):
        def beside(async_service):
            listener = stack.enter_context(listening.on_path(self.folder / "spamd"))
            return spamd.serving(
                MailFilter(async_service, mock.Mock()), listening.Listening([listener], [], 30)
            )

        app = create_app(Config(store=str(self.folder), import_dir=self.folder, starters=False), beside)
        await stack.enter_async_context(app.router.lifespan_context(app))
        self.http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        for name, (settings, inputs) in seeds.MODELS.items():
            (await self.http.post("/models", json={"name": name, **settings})).raise_for_status()
            lesson = {"model": name, "inputs": inputs, "labels": ["ham", "spam"]}
            (await self.http.post("/partial_fit", json=lesson)).raise_for_status()

    def post(self, path, body, headers=None):
        response = self.run(self.http.post(path, content=body, headers=headers))
        self.check()
        assert response.status_code < 500, response.text

    def check(self):
        failures, self.failures = self.failures, []
        if failures:
            raise failures[0]


@contextmanager
def running(folder):
    with asyncio.Runner() as runner:
        server, stack = Running(folder, runner), AsyncExitStack()
        logging.getLogger().addHandler(server)
        try:
            runner.run(server.start(stack))
            yield server
        finally:
            runner.run(stack.aclose())


def tokenizers(random, server):
    shortest = random.randint(1, 3)
    options = {
        "name": random.choice([name for name in NAMES if not name.startswith("mail")]),
        "ngram_range": (shortest, shortest + random.randrange(3)),
        "stop_words": random.choice([[], ["a", "zz"]]),
        **{flag: random.random() < 0.5 for flag in ("binary", "unit_length", "fragments")},
    }
    texts = [text(random) for _ in range(random.choice([1, 1, 3]))]
    yield options, texts
    vectorizer = TextVectorizer(Vectorizer(**options))
    bags = vectorizer(texts)
    alone = [vectorizer([each]) for each in texts]
    assert bags.features.texts() == [name for each in alone for name in each.features.texts()]
    assert np.isfinite(bags.values).all()
    vectorizer.homes(texts[0])
    for spans in vectorizer.places(texts[0]).values():
        assert all(0 <= start <= end <= len(texts[0]) for start, end in spans)


def mime(random, server):
    yield (message := mutated(random, seeds.MAIL))
    _read(message)


def html(random, server):
    yield (message := b"Content-Type: text/html; charset=utf-8\n\n" + mutated(random, seeds.HTML))
    _read(message)


def _read(message):
    for version in (int(name.partition("/")[2]) for name in NAMES if name.startswith("mail")):
        mail.vectorize([message], version).features.packed()
    mail.identity(message)
    mail.message_id(message).encode()
    assert b"X-Spam-Flag: NO" in mail.mark_up(message, [("X-Spam-Flag", "NO")])


def spamd_requests(random, server):
    head, gap, message = random.choice(seeds.SPAMD).partition(b"\r\n\r\n")
    whole = random.random() < 0.5
    yield (
        request := mutated(random, [head]) + gap + message
        if whole
        else head + gap + mutated(random, seeds.MAIL)
    )

    async def exchange():
        reader, writer = await asyncio.open_unix_connection(server.folder / "spamd")
        writer.write(request)
        writer.write_eof()
        reply = await reader.read()
        writer.close()
        return reply

    with suppress(ConnectionError):  # it answers PING without reading on
        reply = server.run(exchange())
        assert not reply or reply.startswith((b"SPAMD/", b"RSPAMD/"))
    server.check()


def tensors(random, server):
    model = random.choice(list(seeds.MODELS))
    head, rest = random.choice(seeds.tensors(model))
    if rest and random.random() < 0.3:
        rest = mutated(random, [rest])[: len(rest)]
    else:
        head = reshaped(random, head)
    yield model, head, rest
    head = json.dumps(head).encode()
    server.post(f"/v2/models/{model}/infer", head + rest, {"Inference-Header-Content-Length": str(len(head))})


def json_routes(random, server):
    """These also run the kernels that count and score."""
    model = random.choice(list(seeds.MODELS))
    lesson = {"labels": ["ham", "spam"], "weights": [1, 0.5]}
    path, fields = random.choice([
        ("/predict_log_proba", {"top_k": 2, "min_confidence": 0.5}), ("/explain", {"top": 3}),
        ("/partial_fit", lesson), ("/partial_fit", lesson | {"ids": ["a", 2]}), ("/unlearn", lesson),
    ])  # fmt: skip
    body = {"inputs": seeds.MODELS[model][1], **fields}
    body = (
        reshaped(random, body)
        if random.random() < 0.5
        else body | {"inputs": reshaped(random, body["inputs"])}
    )
    body = body | {"model": model} if isinstance(body, dict) else body
    yield path, body
    server.post(path, json.dumps(body))


def json_in_pieces(random, server):
    """Parsed in pieces, a body is what it is when parsed whole."""
    body = json.dumps(
        reshaped(random, {"inputs": [seeds.ROW, [1, [], {}], '\\"],'], "b": {"c": [None]}})
    ).encode()
    body, piece = random.choice([body, mutated(random, [body])]), random.choice([1, 5, 20, 80])
    yield body, piece
    whole = parts = None
    with suppress(ValueError):
        whole = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    try:
        with mock.patch.object(parsing, "PIECE", piece):
            parts = parsing._Document(body).read()
    except BayeskeepError as error:
        if error.code != "invalid_json" or "too long" in str(error):  # a limit
            return
    assert repr(parts) == repr(whole if isinstance(whole, dict) else None)


def files(random, server, among=seeds.FILES):
    content, labelled = mutated(random, [random.choice(among)]), random.random() < 0.8
    yield content, labelled
    (path := server.folder / "upload").write_bytes(content)
    with suppress(BayeskeepError):
        for _ in open_source([path], ReadOptions(labelled=labelled)).examples():
            pass


def confined_files(random, server):
    return files(random, server, seeds.CONFINED)


def model_files(random, server):
    """A row of the store is sealed, but a model file can be made by anyone, with a checksum to match."""
    name = random.choice(list(seeds.MODELS))
    data = server.run(server.http.get(f"/models/{name}/file")).content
    header = json.loads(
        json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["bayeskeep"]
    )
    contents, arrays = header["model"], safetensors.numpy.load(data)
    if random.random() < 0.7:
        contents = reshaped(random, contents)
    elif len(array := arrays[random.choice(sorted(arrays))]):
        array[random.randrange(len(array))] = random.choice([0, 1, 2, 0x1F, 0xC3, np.iinfo(array.dtype).max])
    yield contents, arrays
    try:
        header |= {"model": contents, "checksum": file._checksum(contents, arrays)}
    except (TypeError, KeyError):  # JSON cannot hold it, or it has no totals
        return
    inputs = [each.encode() if name == "mail" else each for each in seeds.MODELS[name][1]]
    with suppress(BayeskeepError):
        model = file.load(safetensors.numpy.save(arrays, {"bayeskeep": json.dumps(header)}))
        assert not np.isnan(model.score(inputs).probabilities()).any()
        model.learn(inputs, ["ham", "spam"])
    with suppress(BayeskeepError):
        file.load(mutated(random, [data]))


# How many inputs each gets in a round of about a second.
TARGETS = {
    tokenizers: 100, mime: 50, html: 50, spamd_requests: 20, tensors: 40, json_routes: 40,
    json_in_pieces: 200, files: 50, confined_files: 1, model_files: 40,
}  # fmt: skip
