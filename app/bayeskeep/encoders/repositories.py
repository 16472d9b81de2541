"""The files of a published model: in a folder, or on the Hugging Face hub."""

import json
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bayeskeep.errors import Invalid

_TIMEOUT = 15  # seconds for the hub's first answer


class Repository(NamedTuple):
    names: Collection[str]
    locate: Callable[[str], str | Path]  # it downloads the file if need be

    def path(self, name: str) -> Path:
        if name not in self.names:
            raise Invalid(f"it has no {name}")
        return Path(self.locate(name))

    def text(self, name: str) -> str:
        return self.path(name).read_text("utf-8", "replace") if name in self.names else ""

    def settings(self, name: str) -> Any:
        try:
            return json.loads(self.text(name) or "{}")
        except ValueError as error:
            raise Invalid(f"its {name} is not JSON ({error})") from None


def in_folder(folder: Path) -> Repository:
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    return Repository(names, folder.joinpath)


def on_hub(name: str) -> Repository | None:
    """None if the hub has no such model. When it is out of reach, what was downloaded before will do."""
    import huggingface_hub as hub

    if not re.fullmatch(r"(?:\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII):
        return None
    try:
        files = hub.model_info(name, timeout=_TIMEOUT).siblings or ()
    except Exception as error:  # the errors of its HTTP client have no base that it exports
        for each in ("tokenizer.json", "modules.json", "config.json"):
            if isinstance(cached := hub.try_to_load_from_cache(name, each), str):
                return in_folder(Path(cached).parent)
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            return None
        reason = " ".join(str(error).split())
        raise Invalid(f"the hub did not give it ({reason:.200})", "hub_unreachable") from None
    return Repository({each.rfilename for each in files}, partial(hub.hf_hub_download, name))
