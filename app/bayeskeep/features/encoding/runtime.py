"""Running an encoder. Importing this needs the extra."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from bayeskeep import budget
from bayeskeep.arrays.compiled import I8x2
from bayeskeep.features.encoding.bundle import Bundle

_RUN_TOKENS = 384  # in one run of the network. More fall out of the processor's cache, and are no faster
_SPARE_TOKENS = 16  # of padding in one run: about what another run would cost
_TOKEN_CHARACTERS = 24  # the rest of a long text is not even tokenized
_POOLED = "sentence_embedding"  # an output of networks that do their own pooling


class Runtime:
    """Any number of threads may encode at once. Each uses one core."""

    def __init__(self, bundle: Bundle) -> None:
        self.usage = bundle.usage
        tokenizer = Tokenizer.from_str(bundle.tokenizer.decode())
        self._padding = tokenizer.padding.pad_id if tokenizer.padding else 0
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=self.usage.max_tokens)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised too
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(bundle.network, options, ["CPUExecutionProvider"])
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        self._inputs = {
            each.name: np.int32 if each.type == "tensor(int32)" else np.int64
            for each in self._session.get_inputs()
        }
        self.dimensions: int = self._run([self._tokens("A short text.")]).shape[1]

    def __call__(self, texts: Sequence[str]) -> I8x2:
        """Each vector is scaled so that its largest value is 127."""
        tokens = [self._tokens(text) for text in texts]
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for places in _runs([len(each) for each in tokens]):
            budget.check()
            vectors[places] = self._run([tokens[place] for place in places])
        vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
        largest = np.maximum(abs(vectors).max(axis=1, keepdims=True), 1e-30)
        return np.rint(vectors / largest * 127).astype(np.int8)  # type: ignore[no-any-return]

    def _tokens(self, text: str) -> list[int]:
        text = self.usage.prefix + text.strip()[: _TOKEN_CHARACTERS * self.usage.max_tokens]
        text = text.encode("utf-8", "replace").decode()  # JSON can hold half a surrogate pair
        text = text.lower() if self.usage.lower_case else text
        return list(self._tokenizer.encode(text, encode_special_tokens=True).ids)

    def _run(self, tokens: list[list[int]]) -> NDArray[Any]:
        lengths = np.array([len(each) for each in tokens])
        places = np.arange(lengths.max())
        mask = places < lengths[:, None]
        ids = np.full(mask.shape, self._padding)
        ids[mask] = np.concatenate(tokens)
        known = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": 0 * ids,
            "position_ids": places * mask,
        }
        feed = {name: known[name].astype(type_) for name, type_ in self._inputs.items() if name in known}
        states: Any = self._session.run([self._output], feed)[0]
        if states.ndim == 3:
            match self.usage.pooling:
                case "mean":
                    states = np.einsum("ijk,ij->ik", states, (mask / lengths[:, None]).astype(np.float32))
                case "max":
                    states = np.where(mask[:, :, None], states, -np.inf).max(axis=1)
                case "cls":
                    states = states[:, 0]
                case "lasttoken":
                    states = states[np.arange(len(lengths)), lengths - 1]
        return np.asarray(states).reshape(len(tokens), -1)


def _runs(lengths: list[int]) -> Iterator[list[int]]:
    """Texts of about one length go together, since padding costs as much as words do."""
    run: list[int] = []
    tokens = 0
    for place in sorted(filter(lengths.__getitem__, range(len(lengths))), key=lengths.__getitem__):
        padded = lengths[place] * (len(run) + 1)
        if run and (padded > _RUN_TOKENS or padded - tokens - lengths[place] > _SPARE_TOKENS):
            yield run
            run, tokens = [], 0
        run.append(place)
        tokens += lengths[place]
    if run:
        yield run
