"""What the server answers, as typed dicts. Its /docs page says what each field means."""

from typing import Any, Literal, NotRequired, TypedDict

Label = str | int | bool


class Ranked(TypedDict):
    label: Label
    probability: float


class Predictions(TypedDict):
    model: str
    version: int | None
    revision: int
    predictions: list[Label | None]
    top: NotRequired[list[list[Ranked]]]
    verdicts: NotRequired[list[str]]
    spam_scores: NotRequired[list[float]]
    warnings: NotRequired[list[str]]


class Probabilities(Predictions):
    classes: list[Label]
    probabilities: list[list[float]]


class LogProbabilities(Predictions):
    classes: list[Label]
    log_probabilities: list[list[float | None]]


class Explanations(Predictions):
    explanations: list[dict[str, Any] | None]


class Learned(TypedDict):
    model: str
    revision: int
    learned: int
    new_classes: list[Label]
    replaced: NotRequired[int]
    unchanged: NotRequired[int]
    erased_ids: NotRequired[list[str]]
    ids: NotRequired[list[str]]
    verdicts: NotRequired[list[str]]
    warnings: NotRequired[list[str]]


class Unlearned(TypedDict):
    model: str
    revision: int
    unlearned: int
    unknown_ids: list[str]


class ModelInfo(TypedDict):
    name: str
    kind: str
    input: str
    vectorizer: dict[str, Any] | None
    settings: dict[str, Any]
    calibrated: bool
    columns: dict[str, dict[str, Any]]
    width: int | None
    classes: list[Label]
    class_examples: list[int]
    examples: int
    features: int
    revision: int
    lessons: int
    live_version: int | None
    versions: list[int]
    aliases: dict[str, int]
    quality: dict[str, Any]
    warnings: list[str]


class Activation(TypedDict):
    version: int
    activated: bool
    previous_version: int | None
    lessons_set_aside: int
    lessons_kept: int


class Activated(ModelInfo, Activation):
    pass


class Version(TypedDict):
    version: int
    created: str
    note: str
    revision: int
    examples: int


class Job(TypedDict):
    job: str
    model: str
    state: Literal["queued", "running", "done", "failed"]
    stage: str | None
    progress: float
    result: NotRequired[dict[str, Any]]
    error: NotRequired[str]
    code: NotRequired[str]
