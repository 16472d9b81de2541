"""What the console asks of the API: sharing out inputs, guarding changes, and counting before it acts."""

from tests.api.test_management import finished

# Model-written and model-labelled.
ROWS = [(f"refund my invoice {n}", "billing") for n in range(6)] + [
    (f"app crash {n}", "bug") for n in range(6)
]
OLD = "2001-01-01T00:00:00Z"


def taught(server, name, rows=ROWS):
    server.post("/models", name=name, input="text")
    server.post("/partial_fit", model=name, inputs=[r[0] for r in rows], labels=[r[1] for r in rows])
    return f"/models/{name}"


def test_labellers_get_other_inputs_and_cannot_change_what_another_has_changed(server, name):
    def claim(holder, limit):
        return {e["id"]: e for e in server.post(f"{path}/claim", holder=holder, limit=limit)["examples"]}

    path = taught(server, name)
    server.post(f"{path}/examples", inputs=["refund", "crash", "invoice"])
    first, second = claim("a", 2), claim("b", 2)
    assert (len(first), len(second), len(first | second)) == (2, 1, 3)
    assert claim("a", 0) == {} and len(claim("b", 3)) == 3
    assert server.post(f"{path}/claim", holder="b", ids=[*second])["examples"] == [*second.values()]
    assert claim("a", 3).keys() == first.keys()

    id, seen = first.popitem()
    asked = {"ids": [id], "revisions": [seen["revision"]]}
    lesson = server.post(f"{path}/relabel", label="bug", **asked)["revision"]
    assert server.post(f"{path}/relabel", 409, label="billing", **asked)["code"] == "example_changed"
    assert server.post("/unlearn", 409, model=name, **asked)["fields"] == {"ids": [id]}
    server.call("DELETE", f"{path}/lessons/{lesson}")
    assert server.get(path)["waiting_examples"] == 3


def test_each_cell_of_the_confusion_lists_as_many_examples_as_it_counts(server, name):
    rows = [(f"word{n % 7} term{n % 11} sign{n}", "abc"[n % 7 % 3 if n % 5 else 0]) for n in range(1100)]
    path = taught(server, name, rows)
    cells = server.get(f"{path}/examples?order=suspect&limit=1")["confusion"]
    assert sum(cell["count"] for cell in cells) == 1100 and len(cells) > 3
    for cell in cells:
        page = server.get(f"{path}/examples?label={cell['label']}&predicted={cell['predicted']}")
        assert page["total"] == cell["count"]
        assert {(e["label"], e["predicted"]) for e in page["examples"]} == {
            (cell["label"], cell["predicted"])
        }


def test_a_policys_losses_are_counted_with_the_tenants_and_nothing_changes(server, name):
    def losses(**policy):
        return server.post(f"{path}/preview_policy", **policy)

    path = taught(server, name)
    server.post(f"{path}/examples", inputs="waits")
    lesson = {"model": name, "inputs": ["a", "b"], "labels": ["bug", "bug"]}
    server.post("/partial_fit", **lesson, tenant="old", times=[OLD, OLD])
    server.post("/partial_fit", **lesson, tenant="new")
    assert losses(forget_after_days=30) == {"examples": 2, "inputs": 0, "tenants": 1}
    assert losses(keep_examples=False) == {"examples": 0, "inputs": 17, "tenants": 2}
    assert losses(learning=False) == {"examples": 0, "inputs": 0, "tenants": 0}
    assert server.get(f"{path}?tenant=old")["examples"] == 14
    server.post(f"{path}/preview_policy", 422, forget_after_days=-1)


def test_a_job_that_has_ended_is_dismissed(server, name):
    job = finished(server, server.http.post(f"/models/{name}/train?mode=retrain", content="text,label\n"))
    server.call("DELETE", job["status_url"], 409)
    assert server.call("DELETE", f"{job['status_url']}?dismiss=true")["state"] == "failed"
    assert server.get(f"/jobs?model={name}")["jobs"] == []
