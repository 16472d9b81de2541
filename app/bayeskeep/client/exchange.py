"""One request to its answer, with retries, as steps that a blocking or an asynchronous client carries out."""

import random
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

import httpx
import orjson

from bayeskeep import errors

T = TypeVar("T")

LONGEST_WAIT = 60.0  # seconds. Told to wait longer, the client raises and lets its caller decide
_BUSY = (429, 502, 503, 504)
_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_ERRORS: dict[int, type[errors.BayeskeepError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.Invalid,
} | dict.fromkeys(_BUSY, errors.Unavailable)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes | Path = b""
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    repeatable: bool = True  # whether sending it twice does what sending it once does
    sink: IO[bytes] | None = None  # takes a successful answer as it arrives, in place of memory

    def options(self) -> dict[str, Any]:
        """For httpx, all but the body."""
        is_file = isinstance(self.body, Path)
        headers = {"Content-Type": "application/octet-stream" if is_file else "application/json"}
        query = {name: value for name, value in self.query.items() if value not in (None, (), [])}
        return {
            "method": self.method,
            "url": self.path,
            "params": query,
            "headers": {**headers, **self.headers},
        }


Outcome = httpx.Response | httpx.RequestError
# It yields a request and is sent the outcome, or yields seconds to wait and is sent None.
Steps = Generator[Request | float, Any, T]


def exchange(request: Request, retries: int) -> Steps[httpx.Response]:
    attempt, unanswered = 0, False
    while True:
        outcome: Outcome = yield request
        if isinstance(outcome, httpx.Response) and outcome.is_success:
            return outcome
        error, wait = _error(outcome), _wait(outcome, attempt)
        changed_nothing = isinstance(outcome, _UNSENT) or error.code == "overloaded"
        worth_repeating = isinstance(error, errors.Unavailable) and (request.repeatable or changed_nothing)
        unanswered |= isinstance(outcome, httpx.RequestError) and not changed_nothing
        if not worth_repeating or attempt >= retries or wait > LONGEST_WAIT:
            if unanswered and "Idempotency-Key" in request.headers:
                raise type(error)(f"{error}. It was sent and never answered, so it may count", error.code)
            raise error
        attempt += 1
        yield wait


def parsed(response: httpx.Response) -> Any:
    try:
        return orjson.loads(response.content)
    except orjson.JSONDecodeError:
        raise _foreign(response) from None


def error_from(kind: type[errors.BayeskeepError], said: Mapping[str, Any]) -> errors.BayeskeepError:
    """The error that an answer or a job describes."""
    error = kind(said["error"], said["code"])
    error.message, error.fields = said.get("message", said["error"]), said.get("fields", {})
    return error


def _wait(outcome: Outcome, attempt: int) -> float:
    asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx.Response) else ""
    backoff = 0.25 * 2.0 ** min(attempt, 5) * random.uniform(0.5, 1)  # so that clients do not return in step
    return max(float(asked), backoff) if asked.isdecimal() else backoff


def _error(outcome: Outcome) -> errors.BayeskeepError:
    if isinstance(outcome, httpx.RequestError):
        code = "timeout" if isinstance(outcome, httpx.TimeoutException) else "unreachable"
        return errors.Unavailable(
            f"no answer from {_origin(outcome.request)} ({str(outcome) or type(outcome).__name__}): "
            "check the URL and that the server is running",
            code,
        )
    try:
        said = orjson.loads(outcome.content)
        return error_from(_ERRORS.get(outcome.status_code, errors.BayeskeepError), said)
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return _foreign(outcome)


def _foreign(response: httpx.Response) -> errors.BayeskeepError:
    return _ERRORS.get(response.status_code, errors.BayeskeepError)(
        f"{_origin(response.request)} answered {response.status_code}, but not as Bayeskeep does: "
        "check the URL and any proxy in between"
    )


def _origin(request: httpx.Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc.decode()}"
