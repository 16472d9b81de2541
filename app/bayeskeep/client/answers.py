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
    predictions: list[Any]  # a label or None; for a model with tags, a list of them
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
    ids: NotRequired[list[str | None]]
    predictions: NotRequired[list[Any]]
    amounts: NotRequired[list[int]]
    verdicts: NotRequired[list[str]]
    warnings: NotRequired[list[str]]


class Relabelled(Learned):
    unknown_ids: list[str]


class Waiting(TypedDict):
    model: str
    revision: int
    ids: list[str]
    waiting: int
    unchanged: NotRequired[int]
    erased_ids: NotRequired[list[str]]


class Example(TypedDict):
    id: str
    generated_id: bool
    input: Any
    label: Label | None
    weight: float
    amount: int
    correction: bool
    time: str
    revision: int
    predicted: NotRequired[Label | None]
    confidence: NotRequired[float]
    similarity: NotRequired[float]
    features: NotRequired[dict[str, float]]
    versions: NotRequired[list[int]]


class ExamplePage(TypedDict):
    model: str
    revision: int
    examples: list[Example]
    next: str | None
    total: int
    warnings: NotRequired[list[str]]


class Tenant(TypedDict):
    tenant: str
    examples: int


class TenantPage(TypedDict):
    model: str
    tenants: list[Tenant]
    next: str | None
    total: int


class Similar(TypedDict):
    model: str
    revision: int
    similar: list[list[Example]]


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
    encoder: NotRequired[dict[str, Any]]
    meaning: NotRequired[dict[str, float]]
    calibrated: bool
    columns: dict[str, dict[str, Any]]
    width: int | None
    classes: list[Label]
    class_examples: list[int]
    examples: int
    kept_examples: int
    waiting_examples: int
    outgrown: bool
    features: int
    revision: int
    lessons: int
    live_version: int | None
    versions: list[int]
    aliases: dict[str, int]
    learning: bool
    closed_classes: bool
    max_features: int
    verdicts: dict[str, float | None]
    keep_examples: bool
    forget_after_days: float | None
    threshold: dict[str, Any] | None
    quality: dict[str, Any]
    warnings: list[str]


class Catalog(TypedDict):
    models: list[ModelInfo]
    damaged: NotRequired[list[dict[str, str]]]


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
    report: NotRequired[dict[str, Any] | None]


class Versions(TypedDict):
    versions: list[Version]
    aliases: dict[str, int]


class Job(TypedDict):
    job: str
    model: str
    mode: str
    created: NotRequired[str]
    state: Literal["queued", "running", "done", "failed"]
    stage: str | None
    progress: float
    result: NotRequired[dict[str, Any]]
    error: NotRequired[str]
    code: NotRequired[str]
