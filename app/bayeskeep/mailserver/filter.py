"""What every mail protocol asks of the mail model: check, learn and forget."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

from bayeskeep.errors import Conflict, NotFound
from bayeskeep.features.mail import reading
from bayeskeep.mailserver.ruling import Ruling, rule
from bayeskeep.mailserver.users import from_header, tenant_of
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.service.lessons.requests import Lesson, Request, Result, Unlearning
from bayeskeep.service.predicting.prediction import Prediction
from bayeskeep.service.service import Service, Target
from bayeskeep.spec import resolve

Reply = TypeVar("Reply")


class Meter(Protocol):
    def observe(self, route: str, status: int, seconds: float) -> None: ...

    def count(self, what: str, model: str, amount: int = 1) -> None: ...

    def note(self, prediction: Prediction) -> None: ...


class MailFilter:
    def __init__(self, async_service: AsyncService, meter: Meter, tenant: str | None = None) -> None:
        self.async_service, self.meter, self.tenant = async_service, meter, tenant
        self.name = async_service.service.config.mail_model

    def for_user(self, *fields: str) -> "MailFilter":
        """The filter of the user whom a request's fields name, if users have their own."""
        if not self.async_service.service.config.per_user:
            return self
        return MailFilter(self.async_service, self.meter, tenant_of(*map(from_header, fields)))

    async def check(self, message: bytes, reply: Callable[[Ruling], Reply], explained: bool = True) -> Reply:
        """`reply` runs where the scoring does, so for a heavy message off the event loop."""
        try:
            target = await self.target()
        except (NotFound, Conflict) as error:  # mail keeps flowing while the filter is being set up
            passed = Ruling(lacking=str(error))
            return await self.async_service.in_thread(lambda: reply(passed))

        def judge() -> tuple[Ruling, Reply]:
            ruling = rule(target, message, explained, self.meter.note)
            return ruling, reply(ruling)

        ruling, answer = await self.async_service.compute(target, 1, len(message), judge)
        self.meter.count("mail_flagged" if ruling.is_spam else "mail_passed", self.name)
        return answer

    async def learn(self, message: bytes, label: str) -> Result:
        reading.require_one_message(message)
        return await self._teach(Lesson(self.name, [message], [label], tenant=self.tenant))

    async def forget(self, message: bytes) -> Result:
        return await self._teach(Unlearning(self.name, [message], tenant=self.tenant))

    async def target(self) -> Target:
        try:
            return for_mail(await self.async_service.target(self.name, tenant=self.tenant))
        except NotFound:
            raise no_mail_model(self.name) from None

    async def _teach(self, request: Request) -> Result:
        await self.target()
        result = await self.async_service.teach(request, len(request.inputs[0]))
        self.meter.count("lessons", self.name)
        return result


def create_mail_model(service: Service) -> None:
    """An empty one, unless there is one: spamd's clients can teach a model, but have no way to create it."""
    if not service.exists(service.config.mail_model):
        with suppress(Conflict):  # another worker was first
            service.models.create(service.config.mail_model, resolve("mail"))


def for_mail(target: Target) -> Target:
    if target.model.spec.input != "mail":
        raise Conflict(
            f"model {target.name!r} reads {target.model.spec.input}, not mail: "
            "set BAYESKEEP_MAIL_MODEL to a model that was trained on mail",
            "not_a_mail_model",
        )
    return target


def no_mail_model(name: str, store: str = "this server's store") -> NotFound:
    return NotFound(f"there is no model {name!r} in {store}", "model_not_found", model=name, input="mail")
