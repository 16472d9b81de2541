"""Requests that share a turn of the event loop, and a connection."""

import asyncio
import json
import re
import socket

import httpx

from tests.servers import Server


def test_requests_that_arrive_together_get_their_own_answers_and_errors(server):
    bodies = [{"model": "iris", "inputs": [[n / 9, 3, n / 12, 1]] * (n % 3 + 1)} for n in range(60)]
    bodies += [{"inputs": f"win {n} free prizes"} for n in range(20)]
    bodies[7]["inputs"][1] = [1, 2]
    alone = [server.http.post("/predict_proba", json=body).json() for body in bodies]

    async def together():
        async with httpx.AsyncClient(base_url=server.url, trust_env=False) as client:
            return await asyncio.gather(*(client.post("/predict_proba", json=body) for body in bodies))

    assert [response.json() for response in asyncio.run(together())] == alone
    assert "inputs[1]" in alone[7]["error"]


def test_models_whose_texts_are_read_together_give_their_own_answers(server, name):
    for n in range(4):
        server.post("/models", name=f"{name}-{n}", input="text")
        server.post("/partial_fit", model=f"{name}-{n}", inputs=[f"red w{n}", "blue car"], labels=[n, 9])
    bodies = [{"model": f"{name}-{n % 4}", "inputs": [f"w{n % 3} car", ""][: 1 + n % 2]} for n in range(60)]
    bodies[50]["inputs"] = [3]
    alone = [server.http.post("/predict_proba", json=body).json() for body in bodies]

    async def together():
        async with httpx.AsyncClient(base_url=server.url, trust_env=False) as client:
            return await asyncio.gather(*(client.post("/predict_proba", json=body) for body in bodies))

    assert [response.json() for response in asyncio.run(together())] == alone


def test_lessons_that_arrive_together_get_their_own_results_and_errors(server, name):
    server.post("/models", name=name, input="text")
    server.post("/partial_fit", model=name, inputs=["red apple", "blue car"], labels=["fruit", "thing"])
    bodies = [
        {"model": name, "inputs": f"red apple {n}", "labels": ("fruit", "thing")[n % 4 == 0]}
        for n in range(40)
    ]
    bodies[7]["inputs"] = [3]

    async def together():
        async with httpx.AsyncClient(base_url=server.url, trust_env=False) as client:
            return await asyncio.gather(*(client.post("/partial_fit", json=body) for body in bodies))

    answers = [response.json() for response in asyncio.run(together())]
    assert "inputs[0]" in answers.pop(7)["error"]
    del bodies[7]
    for body, answer in zip(bodies, answers, strict=True):
        example = server.get(f"/models/{name}/examples/{answer['ids'][0]}")
        assert (example["input"], example["label"]) == (body["inputs"], body["labels"])
        assert body["inputs"].split()[-1] in example["features"]
    assert server.get(f"/models/{name}")["quality"]["all_time"]["scored"] == 39


def test_pipelined_answers_keep_their_order_and_the_last_is_sent_before_the_close(tmp_path):
    def request(size, connection):
        body = json.dumps({"inputs": ["lunch"] * size})
        head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nConnection: {connection}\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()

    with Server(tmp_path) as server, socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(request(1, "keep-alive") + request(3000, "keep-alive") + request(2, "close"))
        received = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    answers = re.findall(rb"\r\n\r\n(\{.*?\})(?=HTTP|$)", received)
    assert [len(json.loads(answer)["predictions"]) for answer in answers] == [1, 3000, 2]
