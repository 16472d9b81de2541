"""Running an encoder. Importing this needs the extra."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from bayeskeep import budget
from bayeskeep.arrays.compiled import I8x2
from bayeskeep.encoders.bundle import Bundle

_TOKEN_CHARACTERS = 24  # the rest of a long text is not even tokenized
_POOLED = "sentence_embedding"  # an output of networks that do their own pooling


class Runtime:
    """Any number of threads may encode at once. Each uses one core."""

    def __init__(self, bundle: Bundle) -> None:
        self.usage = bundle.usage
        weights = len(bundle.network) + sum(map(len, bundle.weights.values()))
        self.memory = 2 * weights + 10 * len(bundle.tokenizer)  # bytes: ONNX Runtime keeps the file too
        self._encode = _tokenizer(bundle)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised too
        if bundle.weights:
            buffers = [np.frombuffer(each, np.uint8) for each in bundle.weights.values()]
            options.add_external_initializers_from_files_in_memory(
                [*bundle.weights], buffers, [*map(len, buffers)]
            )
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(bundle.network, options, ["CPUExecutionProvider"])
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        self._inputs = {
            each.name: np.int32 if each.type == "tensor(int32)" else np.int64
            for each in self._session.get_inputs()
        }
        self.dimensions = len(self._run(self._tokens("A short text.")))

    def __call__(self, texts: Sequence[str]) -> I8x2:
        """Each vector is scaled so that its largest value is 127.

        Each text is run alone. A quantised network scales a batch as a whole, so there a text's vector
        would depend on the others.
        """
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for place, text in enumerate(texts):
            budget.check()
            if tokens := self._tokens(text):
                vectors[place] = self._run(tokens)
        vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
        largest = np.maximum(abs(vectors).max(axis=1, keepdims=True), 1e-30)
        return np.rint(vectors / largest * 127).astype(np.int8)  # type: ignore[no-any-return]

    def _tokens(self, text: str) -> list[int]:
        text = self.usage.prefix + text.strip()[: _TOKEN_CHARACTERS * self.usage.max_tokens]
        text = text.encode("utf-8", "replace").decode()  # JSON can hold half a surrogate pair
        return list(self._encode(text.lower() if self.usage.lower_case else text).ids)

    def _run(self, tokens: list[int]) -> NDArray[Any]:
        ids = np.array([tokens])
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(len(tokens))[None],
        }
        feed = {name: known[name].astype(type_) for name, type_ in self._inputs.items() if name in known}
        states: NDArray[Any] = self._session.run([self._output], feed)[0][0]
        if states.ndim == 2:
            match self.usage.pooling:
                case "mean":
                    states = np.einsum("jk,j->k", states, np.full(len(tokens), 1 / len(tokens), np.float32))
                case "max":
                    states = states.max(axis=0)
                case "cls":
                    states = states[0]
                case "lasttoken":
                    states = states[-1]
        return states.ravel()


def _tokenizer(bundle: Bundle) -> Callable[[str], Any]:
    """It reads `[SEP]` in a text as text. `transformers` needs `tokenizers` below 1, whose calls differ."""
    library: Any = tokenizers
    tokenizer, most = library.Tokenizer.from_str(bundle.tokenizer.decode()), bundle.usage.max_tokens
    if hasattr(tokenizer, "compile"):
        tokenizer.padding, tokenizer.truncation = None, library.Truncation(max_length=most)
        return partial(tokenizer.compile().encode, encode_special_tokens=True)
    tokenizer.no_padding()
    tokenizer.enable_truncation(most)
    tokenizer.encode_special_tokens = True
    return partial(tokenizer.encode)
