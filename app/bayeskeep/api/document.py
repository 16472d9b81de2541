"""The OpenAPI document as `/docs` shows it.

Its examples can be run from top to bottom, again and again. The first creates a model of their own, and the
last deletes it. Only those of rspamd change another model, since they can name none.
"""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI

from bayeskeep.api.bodies import EXAMPLE_MODEL

Operation = dict[str, Any]

_FIRST = {"name": "Create a model", "description": f"The examples below work on `{EXAMPLE_MODEL}`."}
_BETWEEN = ("Predict", "Teach", "Examples", "Models", "Versions", "Data", "Tenants", "Jobs")
_LAST = [
    {"name": "Delete a version"},
    {"name": "Delete a model", "description": "After this, the examples can be run again."},
]
_MOVED = {"create_model": _FIRST, "delete_version": _LAST[0], "delete_model": _LAST[1]}
_ABOUT = {"rspamd": "These reach the server's own mail model, which keeps the sample message as good mail."}

_IN_PATHS = {"name": EXAMPLE_MODEL, "alias": "stable", "version": "latest"}
_PARAMETERS: dict[str, dict[str, Any]] = {
    "look_up_example": {"id": "c-18"},
    "look_up_example_by_path": {"id": "c-18"},
    "add_unlabelled_file": {"tenant": "globex"},
    "train": {"mode": "add"},
    "erase_tenant": {"tenant": "acme"},
    "erase_tenant_by_path": {"tenant": "globex"},
    "cancel_job": {"dismiss": True},
}
# For an operation: a field of its answer, the parameter that takes it, and the operations that have that.
_LINKS = {
    "relabel": ("revision", "revision", ["show_lesson", "undo_lesson"]),
    "rebuild": ("job", "id", ["show_job", "cancel_job"]),
    "create_key": ("id", "id", ["revoke_key"]),
}
# Model-written and model-labelled.
_SAMPLES = {
    "text/csv": "text,label\nPlease send my invoice again,billing\nMy password no longer works,login\n",
    "message/rfc822": (
        "From: someone@example.com\nMessage-ID: <sample@example.com>\nSubject: A sample\n\nJust a sample.\n"
    ),
}
# An evaluation leaves out the rows that the model has learned, so it needs others.
_OTHER_SAMPLES = {
    "evaluate_file": {"text/csv": "text,label\nRefund my order,billing\nI am locked out,login\n"}
}
_KEYS_ARE_FOR_GOOD = (
    "This server has no keys, and its first would make every request need one, for good. "
    "So it cannot be tried here: create the first key in the console."
)
_NO_MAIL_MODEL = "To try it, first create the server's mail model: by default `mail`, with the input `mail`."


def document(app: FastAPI, keys_required: bool, has_mail_model: bool) -> dict[str, Any]:
    """An example that cannot run on this server, or that would lock it, is not offered and says why."""
    found = deepcopy(app.openapi())
    found["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    operations = {each["operationId"]: each for path in found["paths"].values() for each in path.values()}
    tags = dict.fromkeys([*_BETWEEN, *(tag for each in operations.values() for tag in each.get("tags", ()))])
    found["tags"] = [_FIRST, *({"name": tag, "description": _ABOUT.get(tag, "")} for tag in tags), *_LAST]
    for id, tag in _MOVED.items():
        operations[id]["tags"] = [tag["name"]]
    for id, operation in operations.items():
        _fill_in(operation, _PARAMETERS.get(id, {}), _OTHER_SAMPLES.get(id, _SAMPLES))
    for id, link in _LINKS.items():
        _link(operations[id], *link)
    if not keys_required:
        _withhold([operations["create_key"], operations["revoke_key"]], _KEYS_ARE_FOR_GOOD)
    if not has_mail_model:
        _withhold([operations["learn_spam"], operations["learn_ham"]], _NO_MAIL_MODEL)
    return found


def _withhold(operations: list[Operation], why: str) -> None:
    for each in operations:
        each |= {"x-try-it-out": False, "description": f"{each['description']}\n\n{why}"}


def _fill_in(operation: Operation, given: dict[str, Any], samples: dict[str, str]) -> None:
    """Give its parameters their examples, and its body one unless that is JSON, which has its own."""
    for parameter in operation.get("parameters", ()):
        examples = (_IN_PATHS if parameter["in"] == "path" else {}) | given
        if parameter["name"] in examples:
            parameter["example"] = examples[parameter["name"]]
    content = operation.get("requestBody", {}).get("content", {})
    if "application/json" not in content:
        for media in content.keys() & samples.keys():
            content[media] = content[media] | {"example": samples[media]}


def _link(operation: Operation, field: str, parameter: str, takers: list[str]) -> None:
    success = next(each for status, each in operation["responses"].items() if status.startswith("2"))
    success["links"] = {
        id: {"operationId": id, "parameters": {parameter: f"$response.body#/{field}"}} for id in takers
    }
