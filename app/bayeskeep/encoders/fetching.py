"""Making a bundle of a sentence-transformers model in ONNX form."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from bayeskeep import limits
from bayeskeep.encoders import loading
from bayeskeep.encoders.bundle import Bundle, Pooling, Usage, weight_files
from bayeskeep.encoders.repositories import Repository, in_folder, on_hub
from bayeskeep.errors import BayeskeepError, Invalid, TooLarge

# A quantised network is a quarter of the size, and faster. Each runs on any processor, so the order is fixed.
_NETWORKS = ("model_quantized.onnx", "model_quint8_avx2.onnx", "model_qint8_avx512_vnni.onnx", "model.onnx")
_USUAL_TOKENS = 512
_RECOMMENDED = {"sentence-transformers/all-MiniLM-L6-v2": 256}  # its length, which holds for any copy
# Only their cards say that the E5 models need a prefix.
_E5_NAME, _E5_CARD = re.compile(r"(?i)\be5-(?:small|base|large)(?!-instruct)"), 'should start with "query: "'


def fetch(source: str, network: str | None = None, usage: Mapping[str, Any] = {}) -> tuple[Bundle, int]:
    """An encoder that has been seen to work, and its dimensions. `usage` overrides what its files say."""
    loading.require_extra("an encoder", "huggingface_hub")
    try:
        bundle = _read(source, network, usage)
        runtime = loading.started(bundle)
        runtime(["word " * bundle.usage.max_tokens, "word"])
    except BayeskeepError as error:
        raise type(error)(f"cannot use the encoder {source!r}: {error}", error.code, **error.fields) from None
    except Exception as error:  # the libraries' own errors have no common base
        reason = " ".join(str(error).split())
        raise Invalid(f"cannot use the encoder {source!r}: {type(error).__name__}: {reason:.400}") from None
    if runtime.dimensions > limits.DIMENSIONS:
        raise TooLarge(f"an encoder can have {limits.DIMENSIONS:,} dimensions, not {runtime.dimensions:,}")
    return bundle, runtime.dimensions


def _read(source: str, wanted: str | None, given: Mapping[str, Any]) -> Bundle:
    is_folder = Path(source).is_dir()
    if (files := in_folder(Path(source)) if is_folder else on_hub(source)) is None:
        raise Invalid("there is no such folder, and the hub did not give it")
    network, weights = _network(files, wanted)
    tokenizer, original = files.path("tokenizer.json").read_bytes(), files
    if not is_folder and "modules.json" not in files.names:
        # A copy that was converted to ONNX often leaves out the settings of the model that it names.
        origin = files.settings("config.json").get("_name_or_path", "")
        with suppress(Invalid):  # the copy came from the cache, and the hub is out of reach
            original = (origin not in _RECOMMENDED and on_hub(origin)) or files
    modules = _modules(files).keys() - {"Transformer", "Pooling", "Normalize"}
    if modules and b"sentence_embedding" not in network:
        raise Invalid(
            f"its network leaves out its {min(modules)} module: export all of it with "
            "`optimum-cli export onnx --library-name sentence_transformers`"
        )
    return Bundle(network, tokenizer, _usage(files, original, source, given), weights)


def _network(files: Repository, wanted: str | None) -> tuple[bytes, dict[str, bytes]]:
    """With the files that hold its weights."""
    offered = sorted(name for name in files.names if name.endswith(".onnx"))
    names = [folder + name for name in ([wanted] if wanted else _NETWORKS) for folder in ("onnx/", "")]
    name = wanted if wanted in files.names else next((each for each in names if each in files.names), None)
    if name is None and len(offered) == 1 and not wanted:
        name = offered[0]
    if name is None and offered:
        raise Invalid(f"it has no {names[-1]}, but has {offered!r:.600}", options={"network": None})
    if name is None:
        raise Invalid(
            "it has no onnx/model.onnx. Name a model in ONNX form, such as Xenova/all-MiniLM-L6-v2, "
            "or export this one with `optimum-cli export onnx`"
        )
    room = limits.ENCODER_BYTES

    def read(name: str) -> bytes:
        nonlocal room
        path = files.path(posixpath.normpath(name))
        if (room := room - path.stat().st_size) < 0:
            raise TooLarge(f"its network is over {limits.ENCODER_BYTES:,} bytes: use a quantised one")
        return path.read_bytes()

    network, folder = read(name), posixpath.dirname(name)
    return network, {each: read(posixpath.join(folder, each)) for each in weight_files(network)}


def _modules(files: Repository) -> dict[str, str]:
    return {each["type"].rpartition(".")[2]: each["path"] for each in files.settings("modules.json")}


def _usage(files: Repository, original: Repository, source: str, given: Mapping[str, Any]) -> Usage:
    """As sentence-transformers would use it. It ignores the length in `tokenizer.json`."""
    own, config = original.settings("sentence_bert_config.json"), files.settings("config.json")
    origin, prompts = config.get("_name_or_path", ""), original.settings("config_sentence_transformers.json")
    longest = min(
        int(files.settings("tokenizer_config.json").get("model_max_length", _USUAL_TOKENS)),
        config.get("max_position_embeddings", _USUAL_TOKENS),
        _RECOMMENDED.get(origin, _USUAL_TOKENS),
    )
    is_e5 = _E5_NAME.search(f"{Path(source).name} {origin}") or _E5_CARD in files.text("README.md")
    pooling = original.settings(f"{_modules(original).get('Pooling', '1_Pooling')}/config.json")
    usage = {
        "max_tokens": min(own.get("max_seq_length") or longest, limits.ENCODER_TOKENS),
        "pooling": given.get("pooling") or _pooling(pooling),
        "prefix": (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"))
        or ("query: " if is_e5 else ""),
        "lower_case": bool(own.get("do_lower_case")),
    }
    return Usage.parse(usage | dict(given))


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
            f"it pools by {' and '.join(sorted(modes))}, which is not supported", options={"pooling": None}
        )
    return modes.pop()
