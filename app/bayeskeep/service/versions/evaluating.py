"""The live model and versions side by side, on examples that none of them has learned."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bayeskeep.datasets import Example
from bayeskeep.errors import Conflict
from bayeskeep.model.holdings import Holdings, is_example
from bayeskeep.model.identity import input_hashes
from bayeskeep.model.labels import label_text
from bayeskeep.model.model import Model
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.service.registry.live import Live
from bayeskeep.service.versions import carrying
from bayeskeep.service.versions.activation import keeps_lessons
from bayeskeep.store import models
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.stream import chunks

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

_COMMON = 3  # copies. A row of categories that is learned so often is a usual input, and not one example


class Candidate(NamedTuple):
    version: int | None
    model: Model
    holdings: dict[str, Holdings]  # of all that it counts, by the name of their ledger


def candidate(
    service: "Service",
    name: str,
    version: int | str,
    keep_lessons: bool | None = None,
    tenant: str | None = None,
) -> Candidate:
    """What would be live if this version were activated now."""
    live = service.live(name)
    if version == "live" or tenant is not None:
        target = service.target(name, version, tenant)
        owners: list[Live] = [live, service.live(name, tenant)]
        return Candidate(None, target.model, {each.head.name: _copy(each.model) for each in owners})
    number, registry = live.number(version), service.registry
    if not keeps_lessons(live.versions[number], keep_lessons) or not live.head.journal.lessons:
        return Candidate(
            number, registry.frozen(live, number), {name: registry.frozen_holdings(live, number)}
        )
    row = live.catalog.rows[number]
    with registry.reading_version(live, number) as tx:
        model = models.get(tx, name, row.file, row.sidecar, "its file")
    with service.store.copying() as tx:
        try:
            model = carrying.carry(tx, name, carrying.Source.of(tx, name, live.model), model)
        except Conflict as error:  # a read key may ask this, and the reason may quote an example
            raise carrying.refusal(f"version {number} cannot read all of it", error.code) from None
        carrying.forget_expired(tx, name, model, live.policy)
    model.revision = live.head.revision
    return Candidate(number, model, {name: model.holdings})


def compare(
    service: "Service",
    name: str,
    candidates: Sequence[Candidate],
    examples: Iterable[Example],
    include_learned: bool = False,
) -> dict[str, Any]:
    """A report for each candidate. Each after the first has its difference from the first."""
    seen: Counter[bool] = Counter()
    rows = examples if include_learned else _unlearned(service, candidates, examples, seen)
    reports = evaluate([each.model for each in candidates], rows)
    results = [
        {"version": each.version, "revision": each.model.revision, **report}
        for each, report in zip(candidates, reports, strict=True)
    ]
    warnings = [
        f"{f'Version {each.version}' if each.version else 'The live model'} has no class "
        f"{', '.join(map(repr, sorted(unknown)[:5]))}, so those count as wrong."
        for each, report in zip(candidates, reports, strict=True)
        if (unknown := report["per_class"].keys() - set(map(label_text, each.model.counts.labels)))
    ]
    notes = [f"left out {seen[True]:,} rows that the model has learned"] if seen[True] else []
    return {"model": name, "results": results, "left_out": seen[True], "notes": notes, "warnings": warnings}


def _copy(model: Model) -> Holdings:
    with model.lock:
        return model.holdings.copy()


def _unlearned(
    service: "Service", candidates: Sequence[Candidate], examples: Iterable[Example], seen: Counter[bool]
) -> Iterator[Example]:
    """The examples whose inputs no candidate has. `seen` counts them, and those that were left out."""
    model = candidates[0].model
    has_text = model.spec.input in ("text", "mail") or "text" in model.counts.columns.values()
    for chunk in chunks(examples):
        contents, learned = input_hashes(model.spec, [each.input for each in chunk]), set[int]()
        with service.store.read() as tx:
            for name, holdings in (each for one in candidates for each in one.holdings.items()):
                copies = HeldEntries(tx, name, holdings).keys_with_contents(contents, is_example)
                learned |= {content for content, keys in copies.items() if has_text or len(keys) < _COMMON}
        seen.update(content in learned for content in contents)
        yield from (each for each, content in zip(chunk, contents, strict=True) if content not in learned)
    if seen[True] and not seen[False]:
        raise Conflict(
            f"the model has learned all {seen[True]:,} of these examples, so they cannot show how well "
            "it does: "
            "evaluate on others",
            "all_learned",
            options={"include_learned": True},
        )
