"""Recording what a server answers, and comparing a later release's answers with that."""

import json
import math

TOLERANCE = 1e-9
# Only the type of these is promised: a size in bytes, a new example's time, and the wording of an error.
_FREE = ("bytes", "time", "error")


def exchange(server, method, path, body=None, key=None):
    """A request with its answer. The body's bytes are always the same, as an idempotency key demands."""
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    content = None if body is None else json.dumps(body)
    response = server.http.request(method, path, content=content, headers=headers)
    return {
        "request": {"method": method, "path": path, "body": body, "key": key},
        "status": response.status_code,
        "answer": response.json() if response.content else None,
    }


def replay(server, exchanges):
    """Send recorded requests in order, and list how the answers differ."""
    assert exchanges
    found = []
    for then in exchanges:
        request = then["request"]
        model = (request["body"] or {}).get("model", "")
        where = f"{request['method']} {request['path']} {model}".strip()
        now = exchange(server, **request)
        if "tenant" in json.dumps(request) and now["answer"].get("revision", 0) > then["answer"].get(
            "revision", math.inf
        ):
            now["answer"]["revision"] = then["answer"]["revision"]  # migrating a tenant is a change to it
        found += differences(then, now, f"{where}: ")
    return found


def differences(then, now, where=""):
    """What has gone or changed. An object may gain fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key == "carries":  # no page of any manual named it
                continue
            if key not in now:
                yield f"{where}.{key} has gone"
            elif key in _FREE and type(value) is type(now[key]):
                continue
            elif key == "warnings":  # their wording is free too
                if len(now[key]) < len(value):
                    yield f"{where} warned {value}, and now warns {now[key]}"
            else:
                yield from differences(value, now[key], f"{where}.{key}")
                if key in ("features", "aliases", "columns") and isinstance(value, dict):  # data, not fields
                    yield from (f"{where}.{key} gained {new!r}" for new in now[key] if new not in value)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif _is_real(then, where) and type(now) in (int, float):
        if not math.isclose(then, now, rel_tol=0, abs_tol=TOLERANCE):
            yield f"{where} was {then!r}, and is {now!r}"
    elif type(then) is not type(now) or then != now:
        yield f"{where} was {then!r:.200}, and is {now!r:.200}"


def _is_real(value, where):
    """Settings are real numbers in the schema, even where a default was written as a whole one."""
    return isinstance(value, float) or (type(value) is int and ".settings." in where)
