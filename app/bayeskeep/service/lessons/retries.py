"""A result as its receipt holds it. No id is stored there, so erasing one need not find it."""

from collections.abc import Sequence
from typing import Any

from bayeskeep.model.identity import generated_id, serial_in
from bayeskeep.service.lessons.requests import Result

_WITH_IDS = ("ids", "unknown_ids", "erased_ids")


def receipt_of(result: Result, ids: Sequence[str]) -> dict[str, Any]:
    """One of the request's ids becomes its place there, and one of ours its two parts."""
    places = {id: place for place, id in enumerate(ids)}

    def hidden(id: str | None) -> Any:
        return id and (places[id] if id in places else [serial_in(id), id[-12:]])

    receipt = result.as_dict()
    receipt.pop("contradicting", None)
    return receipt | {name: [*map(hidden, receipt[name])] for name in _WITH_IDS if name in receipt}


def result_of(receipt: dict[str, Any], ids: Sequence[str]) -> Result:
    def shown(id: Any) -> Any:
        return ids[id] if isinstance(id, int) else generated_id(*id) if isinstance(id, list) else id

    named: dict[str, Any] = {name: [*map(shown, receipt[name])] for name in _WITH_IDS if name in receipt}
    return Result(**receipt | named)
