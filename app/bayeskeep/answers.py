"""The shape of every answer, declared once: for the OpenAPI document, and as the client's types."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

Label = str | int | bool
ShownLabel = Label | list[Label]  # a list, for a model with tags
Role = Literal["read", "teach", "admin"]
Doubt = Literal["close", "unfamiliar", "too_few_examples", "audit"]
Object = dict[str, Any]


def _doc(description: str) -> Any:
    return Field(description=description)


Next = Annotated[str | None, _doc("Send it as `cursor` for the next page. `null` on the last one.")]


class Error(TypedDict):
    error: Annotated[str, _doc("What is wrong, where, and what to do over HTTP.")]
    code: Annotated[str, Field(examples=["model_not_found"])]
    message: NotRequired[
        Annotated[str, _doc("The same without what to do, for a program that words that itself.")]
    ]
    fields: NotRequired[
        Annotated[Object, _doc("Its facts, such as `index`, or the `options` that would mend it.")]
    ]


class _Revised(TypedDict):
    model: str
    revision: int


# Predicting


class Ranked(TypedDict):
    label: Label
    probability: float


class Predictions(_Revised):
    version: int | None
    predictions: Annotated[
        list[Any], _doc("A label or `null` for each input; for a model with tags, a list.")
    ]
    sure: NotRequired[
        Annotated[list[bool], _doc("Whether to act on each answer. A named kind and mail have none.")]
    ]
    doubts: NotRequired[Annotated[list[Doubt | None], _doc("Why each answer is not sure, or `null`.")]]
    top: NotRequired[list[list[Ranked]]]
    verdicts: NotRequired[Annotated[list[str], _doc("`ham`, `unsure` or `spam`, if those are the classes.")]]
    spam_scores: NotRequired[Annotated[list[float], _doc("From 0 to 1: what the verdicts' thresholds cut.")]]
    warnings: NotRequired[list[str]]


class Probabilities(Predictions):
    classes: list[Label]
    probabilities: list[list[float]]


class LogProbabilities(Predictions):
    classes: list[Label]
    log_probabilities: Annotated[list[list[float | None]], _doc("`null` for a class with no examples.")]


class Feature(TypedDict):
    feature: str
    column: str | None
    weight: float


class Contribution(Feature):
    spans: Annotated[list[tuple[int, int]], _doc("Where it stands in the text, in code points.")]


class Neighbour(TypedDict):
    label: Label
    similarity: float
    id: NotRequired[Annotated[str, _doc("Like `input`, it is never shown to a read key.")]]
    input: NotRequired[Any]


_Sides = TypedDict("_Sides", {"for": list[Contribution], "against": list[Contribution]})


class Contest(_Sides):
    winner: Label
    runner_up: Annotated[Label | None, _doc("`null` for a tag, whose margin is its log odds.")]
    margin: Annotated[float, _doc("The gap between their raw scores: the parts shown plus `remainder`.")]
    remainder: float
    prior: Annotated[float, _doc("How much of the remainder is the prior.")]


class Explanation(Contest):
    neighbours: NotRequired[
        Annotated[list[Neighbour], _doc("With an encoder: the nearest examples of each side.")]
    ]
    tags: NotRequired[Annotated[list[Contest], _doc("For a model with tags: one for each that it gave.")]]


class Explanations(Predictions):
    explanations: Annotated[list[Explanation | None], _doc("`null` until two classes have examples.")]


# Teaching


class _PassedOver(_Revised):
    unchanged: NotRequired[Annotated[int, _doc("With ids: how many the model had already.")]]
    erased_ids: NotRequired[Annotated[list[str], _doc("Ids that were erased, and so were passed over.")]]
    erased: NotRequired[Annotated[int, _doc("With `skip_erased`: how many inputs were passed over.")]]


class Learned(_PassedOver):
    learned: int
    new_classes: list[Label]
    replaced: NotRequired[Annotated[int, _doc("With ids: how many of those learned replaced an example.")]]
    ids: NotRequired[
        Annotated[list[str | None], _doc("Of mail and kept examples; `null` for one of weight 0.")]
    ]
    predictions: NotRequired[Annotated[list[Any], _doc("With `correct`: the answers now.")]]
    amounts: NotRequired[Annotated[list[int], _doc("With `correct`: how many times over each was learned.")]]
    contradicting: NotRequired[
        Annotated[
            list[list[str]],
            _doc(
                "With `correct`: the ids of older examples that are nearly the same, and have the old answer."
            ),
        ]
    ]
    verdicts: NotRequired[Annotated[list[str], _doc("For mail: each message's verdict after the lesson.")]]
    warnings: NotRequired[list[str]]


class Relabelled(Learned):
    unknown_ids: list[str]


class Waiting(_PassedOver):
    waiting: Annotated[int, _doc("How many examples now wait for a label.")]
    ids: NotRequired[list[str]]
    notes: NotRequired[Annotated[list[str], _doc("How a file was read.")]]


class Unlearned(_Revised):
    unlearned: int
    unknown_ids: list[str]
    restored: NotRequired[
        Annotated[int, _doc("Of a lesson that is undone: how many examples it had replaced.")]
    ]
    waiting: NotRequired[
        Annotated[int, _doc("If some of the ids were waiting for a label: how many still are.")]
    ]


class HeldLesson(TypedDict):
    model: str
    examples: Annotated[int, _doc("How many of the lesson's examples are still as it taught them.")]


class _Scrubbed(_Revised):
    remaining: Annotated[list[str], _doc("Anything of it that may be left, and why.")]


class Erased(_Scrubbed):
    erased: int
    unknown_ids: Annotated[
        list[str], _doc("Those that the store does not have. They are refused from now on too.")
    ]
    versions_changed: Annotated[list[int], _doc("The examples were subtracted from these.")]
    versions_holding: Annotated[list[int], _doc("These still count erased examples, and cannot go live.")]
    versions_deleted: list[int]


class ErasedTenant(_Scrubbed):
    tenant: str


# Examples and tenants


class Example(TypedDict):
    id: str
    generated_id: Annotated[
        bool, _doc("Whether Bayeskeep made the id, for an example that came without one.")
    ]
    state: Literal["learned", "waiting", "unlearned"]
    input: Annotated[Any, _doc("`null` if it is not kept.")]
    label: Annotated[ShownLabel | None, _doc("`null` while it waits for one.")]
    weight: float
    amount: Annotated[int, _doc("How many times over it is counted.")]
    correction: bool
    time: str
    revision: Annotated[int, _doc("Of the lesson; 0 for a row of a training file.")]
    predicted: NotRequired[Annotated[ShownLabel | None, _doc("In a ranking: the model's answer without it.")]]
    confidence: NotRequired[float]
    similarity: NotRequired[Annotated[float, _doc("Among similar examples: above 0, and up to 1.")]]
    features: NotRequired[Annotated[dict[str, float], _doc("Of one that is looked up: what it adds.")]]
    versions: NotRequired[Annotated[list[int], _doc("Of one that is looked up: the versions that hold it.")]]


class Confusion(TypedDict):
    label: ShownLabel
    predicted: ShownLabel
    count: int


class ExamplePage(_Revised):
    examples: list[Example]
    next: Next
    total: int
    confusion: NotRequired[
        Annotated[list[Confusion], _doc("With `suspect`: how many each `label` and `predicted` would list.")]
    ]
    warnings: NotRequired[list[str]]


class Similar(_Revised):
    similar: list[list[Example]]


class Tenant(TypedDict):
    tenant: str
    examples: int


class TenantPage(TypedDict):
    model: str
    tenants: list[Tenant]
    next: Next
    total: int


# Models


class _Sizes(TypedDict):
    classes: list[Label]
    class_examples: list[int]
    examples: int


class ModelSummary(_Sizes):
    name: str
    kind: str
    input: str
    multilabel: bool
    revision: int
    activated_revision: int
    lessons: Annotated[int, _doc("How many lessons the live model has had on top of its training.")]
    live_version: Annotated[int | None, _doc("The version that equals the live model, if one does.")]
    based_on_version: Annotated[int | None, _doc("The version that last went live, if one has.")]
    versions: list[int]
    aliases: dict[str, int]
    learning: bool
    closed_classes: bool
    max_features: int
    keep_examples: bool
    forget_after_days: float | None
    target_accuracy: float
    retune: bool
    retuned: Annotated[str | None, _doc("When it last tuned itself, if it has.")]


class Record(TypedDict):
    scored: int
    right: int
    accuracy: float | None
    baseline_accuracy: Annotated[float | None, _doc("That of always guessing the largest class.")]
    confusion: list[Confusion]


class SurePoint(TypedDict):
    target: float
    share: Annotated[float, _doc("Of the traffic that is sure at this target.")]
    accuracy: Annotated[float | None, _doc("Of those sure answers.")]


class Sure(SurePoint):
    curve: Annotated[list[SurePoint], _doc("For several targets that can be met, the lowest first.")]
    reachable: Annotated[float | None, _doc("The highest target that can be met.")]
    unfamiliar: Annotated[float | None, _doc("That share of the traffic.")]
    overall_accuracy: Annotated[float | None, _doc("Of all the answers to the traffic, sure or not.")]
    examples: Annotated[int, _doc("How many scored examples the figures rest on.")]
    inputs: Annotated[int, _doc("How many inputs of the traffic they rest on.")]
    drift: Annotated[list[str], _doc("How the traffic has moved, if it clearly has.")]


class Quality(TypedDict):
    all_time: Record
    recent: Record
    history: Annotated[
        list[dict[str, int]], _doc("`scored` and `right` for equal stretches, the oldest first.")
    ]
    sure: Annotated[Sure | None, _doc("What to expect of `sure`. `null` for a model that has none.")]


class ModelInfo(ModelSummary):
    vectorizer: Object | None
    settings: Object
    calibrated: Annotated[bool, _doc("Whether the kind was left to Bayeskeep.")]
    calibration: Object | None
    columns: dict[str, Object]
    width: Annotated[int | None, _doc("How many numbers a row has.")]
    headings: Annotated[Object | None, _doc("How the file that it was trained on was read.")]
    kept_examples: Annotated[int, _doc("How many of the examples have their inputs in the store.")]
    waiting_examples: Annotated[int, _doc("Inputs that wait for a label, and are not learned.")]
    tuned_on: Annotated[int, _doc("How many examples the model had when it was last tuned.")]
    outgrown: Annotated[bool, _doc("It has grown so much since, that a rebuild is likely to improve it.")]
    features: int
    evicted_features: Annotated[int, _doc("Once it is above 0, the counts are no longer exact.")]
    bytes: int
    verdicts: dict[str, float | None]
    threshold: Annotated[Object | None, _doc("What a model that gives verdicts expects of its threshold.")]
    quality: Annotated[Quality, _doc("From scoring each example before it was learned.")]
    warnings: list[str]
    encoder: NotRequired[Object]
    meaning: NotRequired[dict[str, float]]
    cells: NotRequired[str]
    main_column: NotRequired[str]
    mix: NotRequired[Object]
    tagging: NotRequired[Object]
    tenant: NotRequired[str]
    own: NotRequired[
        Annotated[_Sizes, _doc("Of a tenant: what it has taught. The sizes beside it have both.")]
    ]


class Losses(TypedDict):
    examples: Annotated[int, _doc("How many would be unlearned at once, for their age.")]
    inputs: Annotated[int, _doc("How many other inputs would be deleted, also those that wait for a label.")]
    tenants: Annotated[int, _doc("How many tenants they are among. Both counts include the tenants' own.")]


class DamagedModel(Error):
    name: str


class Catalog(TypedDict):
    models: list[ModelSummary]
    next: Next
    damaged: NotRequired[Annotated[list[DamagedModel], _doc("Those that were found to be out of service.")]]


class ClassFeatures(TypedDict):
    label: Label
    features: list[Feature]


class TopFeatures(TypedDict):
    model: str
    classes: list[ClassFeatures]


# Versions


class Version(TypedDict):
    version: int
    created: str
    note: str
    revision: Annotated[int, _doc("The live model's revision when this version was made.")]
    kind: str
    examples: int
    bytes: int
    lessons: Annotated[int, _doc("How many lessons it holds on top of its training.")]
    frozen: Annotated[bool, _doc("A user froze it, so by default it goes live exactly as it is.")]
    holds_erased: Annotated[
        bool, _doc("An older release erased examples that it still counts, so it cannot go live.")
    ]
    has_report: NotRequired[Annotated[bool, _doc("In a list: whether looking it up gives a `report`.")]]
    report: NotRequired[Annotated[Object | None, _doc("Of one that is looked up: what its job reported.")]]


class Versions(TypedDict):
    versions: list[Version]
    aliases: dict[str, int]


class Activation(TypedDict):
    version: int
    activated: bool
    previous_version: Annotated[int | None, _doc("What was live before. Activate it to undo this.")]
    lessons_kept: Annotated[int, _doc("How many of the examples that were taught the model still has.")]
    lessons_set_aside: Annotated[int, _doc("How many of them it has no longer. `previous_version` has them.")]


class Activated(ModelInfo, Activation):
    pass


class Report(TypedDict):
    version: int | None
    revision: int
    accuracy: float
    baseline_accuracy: Annotated[float, _doc("That of always guessing the largest class.")]
    difference: NotRequired[
        Annotated[dict[str, float], _doc("From the first result: `accuracy`, within `low` to `high`.")]
    ]
    examples: int
    right: int
    macro_f1: float
    micro_f1: float
    calibration_error: float
    per_class: Annotated[dict[str, dict[str, float]], _doc("`precision`, `recall`, `f1` and `support`.")]
    confusion: list[Confusion]
    reliability: list[dict[str, float]]
    mistakes: Annotated[list[Object], _doc("The most confident ones.")]


class Comparison(TypedDict):
    model: str
    results: Annotated[list[Report], _doc("One for each version, all on the same examples.")]
    left_out: Annotated[int, _doc("How many examples were not scored, since the model has learned them.")]
    notes: list[str]
    warnings: list[str]


class Rehearsal(TypedDict):
    model: str
    new: Annotated[int, _doc("How many rows would be learned.")]
    known: Annotated[int, _doc("How many the model has already.")]
    disputed: Annotated[int, _doc("How many of those it has under another label, which they would keep.")]
    reused_ids: Annotated[int, _doc("How many rows have the id of another example, and would get a new one.")]
    new_classes: list[Label]
    warnings: list[str]


class Job(TypedDict):
    job: str
    status_url: str
    model: str
    tenant: NotRequired[str]
    mode: Literal["retrain", "add", "rebuild", "retune"]
    created: str
    state: Annotated[
        Literal["queued", "running", "done", "failed"], _doc("One that was cancelled has failed.")
    ]
    stage: str | None
    progress: Annotated[float, _doc("Of the stage, from 0 to 1.")]
    result: NotRequired[Annotated[Object, _doc("What `bayeskeep train --json` prints.")]]
    error: NotRequired[Annotated[str, _doc("A read key is not shown it, since it may quote an input.")]]
    code: NotRequired[str]
    message: NotRequired[str]
    fields: NotRequired[Object]
    type: NotRequired[Annotated[str, _doc("The client's class for the error, such as `Invalid`.")]]


class Jobs(TypedDict):
    jobs: list[Job]


# Keys


class Key(TypedDict):
    id: str
    role: Role
    models: list[str]
    tenant: str | None
    expires: str | None
    note: str
    created: str


class NewKey(Key):
    key: Annotated[str, _doc("The secret. It is never shown again.")]
    warnings: NotRequired[list[str]]


class KeyPage(TypedDict):
    keys: list[Key]
    next: Next


class Caller(TypedDict):
    role: Role
    models: Annotated[list[str], _doc("The names and prefixes that the key reaches; `*` is every model.")]
    tenant: str | None
    keys_required: bool
    default_model: str | None
    mail_model: str | None
