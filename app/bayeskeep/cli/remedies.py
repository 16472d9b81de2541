"""What to do about an error or about damage, in the terms of the command line."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bayeskeep.errors import BayeskeepError

if TYPE_CHECKING:
    from bayeskeep.service.maintenance.checking import Finding

_ADD_ENCODER = "Add it with `bayeskeep encoders add`"
_BY_CODE = {
    "model_not_found": "Create it with `bayeskeep train {model} FILE` or `bayeskeep models create {model}`",
    "model_damaged": "`bayeskeep check` says which will work",
    "store_damaged": "Run `bayeskeep check`",
    "example_damaged": "`bayeskeep rebuild {model}` goes on without it",
    "encoder_not_found": _ADD_ENCODER,
    "encoder_missing": _ADD_ENCODER,
    "encoder_damaged": _ADD_ENCODER,
    "mbox": "Teach a mailbox with `bayeskeep learn-mail`",
}
_NO_MAIL_MODEL = "Create it with `bayeskeep train {model} --ham PATH --spam PATH`"
_ACTIONS = {
    "restore": "Restoring a backup mends it.",
    "copy": "So may backing this store up, and restoring that.",
    "repair": "`bayeskeep check --repair` deletes the row.",
    "add_encoder": "`bayeskeep encoders add` mends it, if it is given the same files.",
    "erase_tenant": "It is refused until `bayeskeep models erase-tenant {model} TENANT` removes it.",
    "rebuild": "`bayeskeep rebuild {model}` makes the model again from its sound examples.",
    "activate": "`bayeskeep models activate {model} {version}` goes back to its latest sound version.",
    "delete": "`bayeskeep models delete {model}` deletes it.",
    "delete_version": "`bayeskeep models delete {model} --version {version}` drops it.",
    "upgrade": "Upgrade Bayeskeep.",
}


def with_remedy(error: BayeskeepError) -> str:
    fields, template = error.fields, _BY_CODE.get(error.code)
    if error.code == "model_not_found" and fields.get("input") == "mail":
        template = _NO_MAIL_MODEL
    remedies = [template.format_map({"model": "NAME", **fields})] if template else []
    if policy := fields.get("policy"):
        flags = _flags({name: 0 if value is None else value for name, value in policy.items()})
        remedies.append(f"Change that with `bayeskeep models policy {fields['model']} {' '.join(flags)}`")
    if options := fields.get("options"):
        remedies.append(f"Use {' or '.join(_flags(options))}")
    return ". ".join([error.message.removesuffix("."), *remedies]) if remedies else error.message


def for_damage(finding: "Finding") -> str:
    actions = (
        _ACTIONS[each].format(model=finding.model, version=finding.version) for each in finding.actions
    )
    return " ".join([*actions, finding.note]).strip()


def _flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = ("--no-" if value is False else "--") + name.replace("_", "-")
        flags.append(flag if value is None or isinstance(value, bool) else f"{flag} {value}")
    return flags
