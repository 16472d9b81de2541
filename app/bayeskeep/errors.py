"""What can go wrong, in words that know nothing of any transport."""

from typing import Any


class BayeskeepError(Exception):
    """A fault. The message says what is wrong and where, and `code` and `fields` say so to a program.

    The message names no flag and no route: each transport adds the remedy in its own terms, by the code.
    `fields` hold plain JSON. The field `options` is common to all codes: it maps each option that would mend
    the fault to the value that it needs, or to None if the user must choose one.
    """

    code = "error"

    def __init__(self, message: str, code: str | None = None, **fields: Any) -> None:
        super().__init__(message)
        self.message, self.fields = (
            message,
            fields,
        )  # a client's error has its transport's remedy in `str` alone
        if code is not None:
            self.code = code


class Invalid(BayeskeepError, ValueError):
    """The input, file or setting cannot be used as it is."""

    code = "invalid_input"


class BadExample(Invalid):
    """One example of many cannot be used. Whoever read them can say better where it came from."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(f"inputs[{index}]: {fault}", index=index, fault=fault)
        self.index, self.fault = index, fault

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.index, self.fault)


class TooLarge(BayeskeepError, ValueError):
    """A stated limit was passed."""

    code = "too_large"


class NotFound(BayeskeepError):
    """No such model, version, alias, class or id."""

    code = "not_found"


class Conflict(BayeskeepError):
    """The request is well formed, but the model's state forbids it."""

    code = "conflict"


class Unauthorized(BayeskeepError):
    """A key is needed, or the one given is unknown."""

    code = "unauthorized"


class Forbidden(BayeskeepError):
    """The caller may not do this."""

    code = "forbidden"


class Damaged(BayeskeepError):
    """Something in the store is not as it was written. It is never used, and the other models go on."""

    code = "damaged"


class Unavailable(BayeskeepError):
    """The store is out of reach or the service is overloaded. The same request may work later."""

    code = "unavailable"


KINDS = {kind.__name__: kind for kind in BayeskeepError.__subclasses__()}  # as a job's status names them
