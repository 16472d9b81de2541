"""Listing, searching, relabelling, correcting and forgetting kept examples, on both stores."""

import time

import pytest

from bayeskeep import limits
from bayeskeep.errors import Conflict, Invalid, TooLarge
from bayeskeep.service.examples.listing import Query
from bayeskeep.service.lessons.requests import Lesson, Relabelling, Unlabelled
from bayeskeep.spec import resolve
from bayeskeep.store.ledger import Ledger
from bayeskeep.store.receipts import IdempotencyKey
from tests.servers import wait_until
from tests.service.helpers import forget, fresh, held, listed, stored_bytes, teach, train, unlearn

APPLE, CAR, PEAR = ("apple", "fruit"), ("car", "vehicle"), ("pear", "fruit")
DAY = 86_400


def inputs(page):
    return [each["input"] for each in page["examples"]]


def test_an_example_without_an_id_gets_one_and_counts_each_time(service):
    first, second = teach(service, APPLE).ids + teach(service, APPLE).ids
    assert first != second
    assert held(service) == fresh(APPLE, APPLE)
    assert [each["generated_id"] for each in listed(service)["examples"]] == [True, True]
    unlearn(service, *APPLE)
    assert [each["id"] for each in listed(service)["examples"]] == [first]


def test_unlearning_by_content_finds_an_example_that_reads_the_same(service):
    teach(service, ("Red apple!", "fruit"), ("red plum", "fruit"))
    with pytest.raises(Conflict, match="holds no such example"):
        unlearn(service, "red", "fruit")
    unlearn(service, "red  APPLE", "fruit")
    assert (inputs(listed(service)), held(service)) == (["red plum"], fresh(("red plum", "fruit")))


@pytest.mark.parametrize("order", ["newest", "oldest"])
@pytest.mark.parametrize("words", ["", "note"])
def test_pages_follow_the_times_and_hold_each_example_once(service, order, words):
    now, days = int(time.time()), [3, 9, 1, 7, 5, 8, 2]
    teach(
        service,
        *[(f"note {day}", "odd" if day % 2 else "even") for day in days],
        times=[now - d * DAY for d in days],
    )
    found, cursor = [], None
    while cursor or not found:
        page = listed(service, 2, cursor, order=order, label="odd", words=words)
        found, cursor = found + inputs(page), page["next"]
        assert page["total"] == 5
    assert found == [f"note {day}" for day in sorted([1, 3, 5, 7, 9], reverse=order == "oldest")]
    with pytest.raises(Invalid, match="cursor"):
        listed(service, cursor="page 2")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("REFUND card", ["Refund to my card, please"]),
        ("退款", ["我要申请退款"]),
        ("款", ["款式退了", "我要申请退款"]),
        ("возврат", ["Возврат денег"]),
        ("fund", ["Refund to my card, please"]),
        ("?!", []),
    ],
)
def test_a_search_wants_every_word_in_any_script(service, words, expected):
    texts = ["Refund to my card, please", "My card is lost", "我要申请退款", "款式退了", "Возврат денег"]
    teach(service, *[(text, "a") for text in texts])
    assert inputs(listed(service, words=words)) == expected


def test_a_search_follows_the_changes_to_many_examples(service, open_service):
    size = 8292
    ids = teach(service, *[(f"common n{n} m{n % 1000}.", "a") for n in range(size)]).ids
    for worker in (service, open_service()):
        assert listed(worker, words="m7.")["total"] == 9
        assert listed(worker, 1, words="ommo")["total"] == size
    forget(service, ids[7])
    teach(service, ("late m7.", "b"))
    assert inputs(listed(service, words="m7.", order="oldest"))[::8] == ["common n1007 m7.", "late m7."]
    assert inputs(listed(service, words="m7.", label="b")) == ["late m7."]


def test_a_search_finds_parts_of_words_and_numbers_as_written(service):
    teach(service, ("Withdrawals failed", "a"), ("a refund", "a"), ("withdraw now", "a"))
    assert listed(service, words="withdraw")["total"] == 2
    assert inputs(listed(service, words="refun")) == ["a refund"]
    teach(service, ("José Müller", "a"), ("jose muller", "a"))
    assert listed(service, words="jose muller")["total"] == listed(service, words="MÜLLER")["total"] == 2
    service.models.create("n", resolve("numbers"))
    service.teach(Lesson("n", [[-5, 6, 7], [7.5, 0, 1]], ["a", "b"]))
    assert inputs(service.examples.page("n", Query(words="7.5"), 10)) == [[7.5, 0, 1]]


def test_relabelling_keeps_the_id_and_the_time(service):
    teach(service, (*APPLE, "1"), ("car", "fruit", "2"), times=[1_000_000_000, 1_000_000_001])
    result = service.teach(Relabelling("m", labels=["vehicle"], ids=["2", "nobody"]))
    assert (result.learned, result.replaced, result.new_classes, result.unknown_ids) == (
        1,
        1,
        ["vehicle"],
        ["nobody"],
    )
    assert held(service) == fresh(APPLE, CAR)
    assert [(e["id"], e["time"]) for e in listed(service, label="vehicle")["examples"]] == [
        ("2", "2001-09-09T01:46:41+00:00")
    ]


def test_a_class_is_dropped_with_all_its_examples(either):
    teach(either, APPLE, CAR)
    teach(either, ("bus", "vehicle", "1"), classes=["vehicle"])
    either.models.change_class("m", "vehicle", None)
    assert (held(either), either.describe("m")["classes"]) == (fresh(APPLE), ["fruit"])
    assert forget(either, "1").unknown_ids == ["1"]


def test_a_correction_is_learned_until_its_answer_flips_and_counts_as_one(either):
    teach(either, *[("orange juice", "fruit")] * 20, ("red paint", "colour"))
    result = teach(either, ("orange", "colour", "fix"), correct=True)
    assert (result.predictions, result.warnings) == (["colour"], None)
    assert result.amounts[0] > 1
    assert either.target("m").model.score(["orange"]).predictions() == ["colour"]
    described = either.describe("m")
    assert (described["examples"], described["quality"]["all_time"]["scored"]) == (22, 0)
    forget(either, "fix")
    assert held(either) == fresh(*[("orange juice", "fruit")] * 20, ("red paint", "colour"))


def test_a_correction_that_cannot_flip_says_why_and_is_learned_once(service):
    service.teach(Lesson("m", ["orange", "paint"], ["fruit", "colour"], [100_000, 1]))
    result = teach(service, ("orange", "colour"), correct=True)
    assert (result.predictions, result.amounts) == (["fruit"], [1])
    assert "relabel them" in result.warnings[0]


def test_a_plain_lesson_that_did_not_take_can_be_sent_again_as_a_correction(service):
    teach(service, *[("orange", "fruit")] * 20, ("paint", "colour"))
    teach(service, ("orange", "colour", "1"))
    assert teach(service, ("orange", "colour", "1"), correct=True).predictions == ["colour"]
    assert teach(service, ("orange", "colour", "1"), correct=True).unchanged == 1


def test_the_likeliest_wrong_label_comes_first(service):
    fruit, vehicles = (
        ["ripe apple", "ripe pear", "sweet pear", "sweet apple"],
        ["fast car", "fast bus", "red bus"],
    )
    teach(
        service,
        *[(t, "fruit") for t in fruit],
        *[(t, "vehicle") for t in vehicles],
        ("fast red car", "fruit"),
    )
    before, page = held(service), listed(service, 3, order="suspect")
    assert [page["examples"][0][key] for key in ("input", "predicted")] == ["fast red car", "vehicle"]
    rest = listed(service, cursor=page["next"], order="suspect")
    assert sorted(inputs(page) + inputs(rest)) == sorted([*fruit, *vehicles, "fast red car"])
    assert inputs(listed(service, label="fruit", predicted="vehicle")) == ["fast red car"]
    assert held(service) == before


def test_similar_examples_come_in_order_and_share_something(service):
    teach(service, ("card is lost", "a"), ("my new card is late", "b"), ("exchange rate", "c"))
    (found, none) = service.similar("m", ["my new card is late", "zebra"], 5)["similar"]
    assert [each["label"] for each in found] == ["b", "a"]
    assert (found[0]["similarity"], none) == (pytest.approx(1), [])
    service.models.create("rows", resolve("numbers"))
    service.teach(Lesson("rows", [[1, 10], [2, 20], [9, 90]], ["a", "b", "c"]))
    assert service.similar("rows", [[2.2, 21]], 1)["similar"][0][0]["label"] == "b"


def test_unlabelled_inputs_wait_unlearned_and_the_least_sure_comes_first(service, monkeypatch):
    teach(service, APPLE, CAR)
    result = service.teach(Unlabelled("m", ["apple apple", "apple car", "car car car"]))
    assert (result.waiting, held(service)) == (3, fresh(APPLE, CAR))
    assert inputs(listed(service, order="unsure"))[0] == "apple car"
    service.teach(Relabelling("m", labels=["fruit"], ids=result.ids[1:2]))
    teach(service, ("apple apple", "fruit", result.ids[0]))
    assert held(service) == fresh(APPLE, CAR, ("apple car", "fruit"), ("apple apple", "fruit"))
    assert inputs(listed(service, order="unsure")) == ["car car car"]
    assert service.teach(Unlabelled("m", ["other"], ids=result.ids[:1])).unchanged == 1
    monkeypatch.setattr(limits, "UNLABELLED", 1)
    with pytest.raises(TooLarge):
        service.teach(Unlabelled("m", ["one more"]))
    assert forget(service, result.ids[2]).waiting == 0 == service.describe("m")["waiting_examples"]


def test_old_examples_are_forgotten_on_every_worker_and_before_a_rollback(service, open_service):
    now, other = int(time.time()), open_service()
    other.start()
    teach(service, APPLE, CAR, PEAR, times=[now - 40 * DAY, now - 30 * DAY + 2, now])
    service.versions.freeze("m")
    service.models.set_policy("m", {"forget_after_days": 30})
    assert ("apple", "fruit") not in held(service)["cells"]
    wait_until(lambda: other.live("m").model.counts.total_examples == 1, 20)
    service.versions.activate("m", 1)
    assert held(service) == held(other) == fresh(PEAR)


def test_what_needs_every_example_refuses_when_some_are_not_kept(forgetful):
    teach(forgetful, APPLE)
    forgetful.versions.freeze("m")
    for request in (Unlabelled("m", ["pear"]), Lesson("m", ["pear"], ["fruit"], times=[0])):
        with pytest.raises(Conflict, match="does not keep"):
            forgetful.teach(request)
    forgetful.models.set_policy("m", {"keep_examples": True})
    teach(forgetful, CAR)
    assert (forgetful.describe("m")["kept_examples"], inputs(listed(forgetful))) == (1, ["car"])
    with pytest.raises(Conflict, match="1 of model 'm' are not kept"):
        forgetful.models.set_policy("m", {"forget_after_days": 30})
    unlearn(forgetful, *APPLE)
    forgetful.models.set_policy("m", {"forget_after_days": 30})
    with pytest.raises(Conflict, match="cannot go live"):
        forgetful.versions.activate("m", 1)


def test_switching_off_deletes_the_inputs_and_ids_still_unlearn(service, store, request, tmp_path):
    train(service, tmp_path, ("Apple, SAID Nobody", "fruit"), CAR)
    (ours,) = teach(service, ("Pear, SAID Somebody", "fruit")).ids
    service.versions.freeze("m")
    service.teach(Unlabelled("m", ["Plum, SAID Anybody"]))
    assert b"SAID" in stored_bytes(store, request)
    service.models.set_policy("m", {"keep_examples": False})
    assert b"SAID" not in stored_bytes(store, request)
    for _ in range(2):
        assert forget(service, ours).unlearned == 1
        assert held(service) == fresh(("apple said nobody", "fruit"), CAR)
        service.versions.activate("m", 2)


def test_a_retry_gets_the_same_generated_ids(service, open_service):
    key = IdempotencyKey.of("key", b"body")
    first = teach(service, APPLE, CAR, idempotency=key, correct=True)
    assert teach(open_service(), APPLE, CAR, idempotency=key, correct=True) == first
    assert held(service) == fresh(APPLE, CAR)


def test_a_new_class_that_is_spelled_like_another_is_warned_of_once(service):
    service.models.create("spelling", resolve("text"))
    assert service.teach(Lesson("spelling", ["refund"], ["billing"])).warnings is None
    (warning,) = service.teach(Lesson("spelling", ["invoice"], ["Billing "])).warnings
    assert "differ only in case" in warning
    assert service.teach(Lesson("spelling", ["login"], ["access"])).warnings is None


def test_similar_refuses_an_answer_that_would_quote_too_much(service, monkeypatch):
    teach(service, *[(f"apple n{n} " + "word " * 200, "a") for n in range(50)])
    monkeypatch.setattr(limits, "SHOWN_CHARACTERS", 100_000)
    with pytest.raises(TooLarge, match="ask for fewer"):
        service.similar("m", ["apple"] * 10, 50)


def test_unlearning_a_text_that_was_never_taught_reads_no_examples(service, monkeypatch):
    teach(service, *[APPLE] * 20)
    monkeypatch.delattr(Ledger, "at")
    with pytest.raises(Conflict):
        unlearn(service, "zyzzyva", "fruit")
