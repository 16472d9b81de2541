"""Reading a sentence-transformers model in ONNX form, from a folder or from the Hugging Face hub."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Invalid, TooLarge
from bayeskeep.features.encoding import loading
from bayeskeep.features.encoding.bundle import Bundle, Pooling, Usage

# A quantised network is a quarter of the size, and faster.
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_USUAL_TOKENS = 512

Find = Callable[[str], Path | None]


def fetch(source: str, network: str | None = None, usage: Mapping[str, Any] = {}) -> tuple[Bundle, int]:
    """An encoder that has been seen to work, and its dimensions. `usage` overrides what its files say."""
    loading.require_extra("an encoder", "huggingface_hub")
    try:
        bundle = _read(_in_folder(Path(source)) if Path(source).is_dir() else _on_hub(source), network, usage)
        runtime = loading.started(bundle)
        runtime(["word " * bundle.usage.max_tokens, "word"])
    except BayeskeepError as error:
        raise type(error)(f"cannot use the encoder {source!r}: {error}", error.code) from None
    except Exception as error:  # the libraries' own errors have no common base
        reason = " ".join(str(error).split())
        raise Invalid(f"cannot use the encoder {source!r}: {type(error).__name__}: {reason:.400}") from None
    if runtime.dimensions > limits.DIMENSIONS:
        raise TooLarge(f"an encoder can have {limits.DIMENSIONS:,} dimensions, not {runtime.dimensions:,}")
    return bundle, runtime.dimensions


def _in_folder(folder: Path) -> Find:
    return lambda name: folder / name if (folder / name).is_file() else None


def _on_hub(repository: str) -> Find:
    import huggingface_hub as hub
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(repository)
    except ValueError:
        raise Invalid("there is no such folder, and it is not a name on the hub") from None
    try:
        there = hub.model_info(repository)
    except Exception as error:
        try:
            return _in_folder(Path(hub.snapshot_download(repository, local_files_only=True)))
        except FileNotFoundError:
            reason = " ".join(str(error).split())
            raise Invalid(f"there is no such folder, and the hub did not give it ({reason:.200})") from None
    names = {each.rfilename for each in there.siblings or ()}
    return lambda name: Path(hub.hf_hub_download(repository, name)) if name in names else None


def _read(find: Find, network: str | None, given: Mapping[str, Any]) -> Bundle:
    def settings(name: str) -> Any:
        path = find(name)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise Invalid(f"its {name} is not JSON ({error})") from None

    path = next(filter(None, map(find, [network] if network else _NETWORKS)), None)
    if path is None:
        raise Invalid(
            f"it has no {network or 'onnx/model.onnx'}. Name a model in ONNX form, such as "
            "Xenova/all-MiniLM-L6-v2, or export this one with `optimum-cli export onnx`"
        )
    if path.stat().st_size > limits.ENCODER_BYTES:
        raise TooLarge(f"its network is over {limits.ENCODER_BYTES:,} bytes: use a quantised one")
    if (tokenizer := find("tokenizer.json")) is None:
        raise Invalid("it has no tokenizer.json")
    data, modules = (
        path.read_bytes(),
        {m["type"].rpartition(".")[2]: m["path"] for m in settings("modules.json")},
    )
    if (
        others := modules.keys() - {"Transformer", "Pooling", "Normalize"}
    ) and b"sentence_embedding" not in data:
        raise Invalid(
            f"its network leaves out its {min(others)} module: export all of it with "
            "`optimum-cli export onnx --library-name sentence_transformers`"
        )
    own, prompts = settings("sentence_bert_config.json"), settings("config_sentence_transformers.json")
    usage = {
        "max_tokens": min(
            own.get("max_seq_length")
            or (settings("tokenizer.json").get("truncation") or {}).get("max_length")
            or min(
                int(settings("tokenizer_config.json").get("model_max_length", _USUAL_TOKENS)), _USUAL_TOKENS
            ),
            limits.ENCODER_TOKENS,
        ),
        "pooling": given.get("pooling")
        or _pooling(settings(f"{modules.get('Pooling', '1_Pooling')}/config.json")),
        "prefix": (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), ""),
        "lower_case": bool(own.get("do_lower_case")),
    }
    return Bundle(data, tokenizer.read_bytes(), Usage.parse(usage | dict(given)))


def _pooling(config: Mapping[str, Any]) -> str:
    flags = [
        key.removeprefix("pooling_mode_")
        for key, on in config.items()
        if on is True and "pooling_mode_" in key
    ]
    named = config.get("pooling_mode") or flags or ["mean"]
    modes = {mode.split("_")[0] for mode in ([named] if isinstance(named, str) else named)}
    if len(modes) > 1 or not modes <= set(get_args(Pooling)):
        raise Invalid(
            f"it pools by {' and '.join(sorted(modes))}, which is not supported: choose with --pooling"
        )
    return modes.pop()
