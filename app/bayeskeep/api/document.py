"""The OpenAPI document as `/docs` shows it.

Its examples can be run from top to bottom, again and again. The first creates a model of their own, the
last deletes it, and none changes another model.
"""

from typing import Any

from fastapi import FastAPI

from bayeskeep.api.bodies import EXAMPLE_MODEL

_FIRST = {"name": "Create a model", "description": f"The examples below work on `{EXAMPLE_MODEL}`."}
_LAST = {"name": "Delete a model", "description": "After this, the examples can be run again."}
_BETWEEN = ("Predict", "Teach", "Examples", "Tenants", "Models", "Versions", "Data", "Jobs")
_IN_PATHS = {"name": EXAMPLE_MODEL, "alias": "stable", "version": "latest", "id": "c-18"}
# Each would take away what a later example needs, or has an id that cannot be known.
_UNFILLED = {"delete_version": "version", "show_job": "id"}


def document(app: FastAPI) -> dict[str, Any]:
    found = app.openapi()
    found["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    operations = {each["operationId"]: each for path in found["paths"].values() for each in path.values()}
    operations["create_model"]["tags"], operations["delete_model"]["tags"] = [_FIRST["name"]], [_LAST["name"]]
    tags = dict.fromkeys([*_BETWEEN, *(tag for each in operations.values() for tag in each.get("tags", ()))])
    between = [{"name": tag} for tag in tags if tag not in (_FIRST["name"], _LAST["name"])]
    found["tags"] = [_FIRST, *between, _LAST]
    for id, operation in operations.items():
        for parameter in operation.get("parameters", ()):
            name = parameter["name"]
            if parameter["in"] == "path" and name in _IN_PATHS and name != _UNFILLED.get(id):
                parameter["example"] = _IN_PATHS[name]
    return found
