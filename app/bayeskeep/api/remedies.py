"""What to do about an error, in the terms of HTTP."""

import json
from collections.abc import Mapping
from typing import Any

_BY_CODE = {
    "model_not_found": 'Create it with POST /models {{"name": "{model}", "input": "{input}"}}, or train it',
    "model_damaged": "`bayeskeep check` says which will work",
    "store_damaged": "Run `bayeskeep check`",
    "example_damaged": "POST /models/{model}/rebuild goes on without it",
    "encoder_not_found": "Add it with `bayeskeep encoders add`",
    "encoder_missing": "Add it with `bayeskeep encoders add`",
    "encoder_damaged": "Add it again with `bayeskeep encoders add`",
    "mbox": "Teach a mailbox with `bayeskeep learn-mail`",
}


def with_remedy(message: str, code: str, fields: Mapping[str, Any]) -> str:
    remedies = (
        [_BY_CODE[code].format_map({"model": "NAME", "input": "text", **fields})] if code in _BY_CODE else []
    )
    if policy := fields.get("policy"):
        remedies.append(f"Change that with PATCH /models/{fields['model']} {json.dumps(policy)}")
    if options := fields.get("options"):
        given = (name if value is None else f"{name}={json.dumps(value)}" for name, value in options.items())
        remedies.append(f"Use {' or '.join(given)}")
    return ". ".join([message.removesuffix("."), *remedies]) if remedies else message
