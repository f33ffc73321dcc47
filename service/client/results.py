"""The service's answers, typed. They are plain dictionaries, so a newer service may add keys."""

from typing import Any, Literal, NotRequired, TypedDict

Ref = int | str
Outcome = str | float
Metrics = dict[str, Any]


class Caveat(TypedDict):
    code: str
    feature: str | None
    message: str
    values: NotRequired[dict[str, str]]


class Column(TypedDict):
    name: str
    type: Literal["number", "category", "date"]
    missing: int
    distinct: int


class Dataset(TypedDict):
    id: str
    name: str
    rows: int
    columns: list[Column]
    read_as: dict[str, Any]
    warnings: list[Caveat]
    sha256: str
    created_at: str


class Training(TypedDict):
    id: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    model: str
    version: int | None
    error: str | None
    warnings: list[Caveat]


class Model(TypedDict):
    name: str
    versions: int
    latest: int
    protected: bool
    aliases: dict[str, int]
    created_at: str


class Edit(TypedDict):
    version: int
    who: str
    note: str | None
    changes: list[str]


class Version(TypedDict):
    model: str
    version: int
    aliases: list[str]
    dataset: str | None
    target: str
    algorithm: str
    task: Literal["classification", "regression"]
    params: dict[str, Any]
    adverse: str | None
    threshold: float | None
    features: dict[str, dict[str, Any]]
    derived: dict[str, str]
    outcome_words: dict[str, str | dict[str, str]]
    policy: list[dict[str, Any]]
    bands: list[dict[str, Any]]
    monotone: dict[str, Literal["increasing", "decreasing", "free"]]
    monotone_inferred: list[str]
    inherited: list[str]
    classes: list[str]
    inputs: list[str]
    trees: int
    leaves: int
    nodes: int
    depth: int
    lines: NotRequired[int]
    scorecard: NotRequired[dict[str, Any]]
    importances: dict[str, float]
    edits: NotRequired[list[Edit]]
    metrics: dict[str, Metrics | None]
    measured: NotRequired[dict[str, dict[str, Any]]]
    warnings: list[Caveat]
    sha256: str
    archived: bool
    created_at: str


class Condition(TypedDict):
    feature: str
    op: Literal["<=", ">", "in", "missing", "present"]
    value: Any
    or_missing: bool


class Step(Condition):
    actual: Any
    unseen: NotRequired[bool]


class Rule(TypedDict):
    id: int
    conditions: list[Condition]
    prediction: Outcome
    probabilities: dict[str, float] | None
    tree: NotRequired[int]
    points: NotRequired[float]
    support: float
    text: str


class Reason(TypedDict):
    feature: str
    code: str | None
    text: str
    weight: float


class Change(TypedDict):
    set: dict[str, Any]
    prediction: str
    text: str


class FiredRule(TypedDict):
    name: str
    action: Literal["refer", "refuse"]
    text: str
    code: str | None


class ScoredLine(TypedDict):
    rule_id: int
    conditions: list[Condition]
    text: str
    points: float


class Points(TypedDict):
    base: float
    lines: list[ScoredLine]


class Explanation(TypedDict):
    text: str
    rule_id: int | None
    support: float | None
    path: list[Step]
    points: NotRequired[Points]
    reasons: NotRequired[list[Reason]]
    policy: NotRequired[list[FiredRule]]
    changes: NotRequired[list[Change]]


class Answer(TypedDict):
    decision_id: str | None
    model: str
    version: int
    prediction: Outcome
    probabilities: dict[str, float] | None
    score: NotRequired[float]
    band: NotRequired[str | None]
    action: NotRequired[Literal["accept", "refer", "refuse"]]
    warnings: list[Caveat]
    explanation: Explanation | None


class RefusedRow(TypedDict):
    error: dict[str, Any]


class Answers(TypedDict):
    model: str
    version: int
    results: list[Answer | RefusedRow]
    warnings: NotRequired[list[Caveat]]


class Decision(Answer):
    features: dict[str, Any]
    reference: str | None
    created_at: str
    final_outcome: Outcome | None
    true_outcome: Outcome | None
    standing_outcome: Outcome | None
    reviews: list[dict[str, Any]]


class Waiting(Decision):
    age_seconds: int


class Count(TypedDict):
    count: int
    capped: bool


class OutcomeCount(Count):
    outcome: str


class DecisionCounts(TypedDict):
    total: Count
    outcomes: list[OutcomeCount]
    referred: Count
    letters: Count


class Hold(TypedDict):
    id: str
    decision_id: str | None
    reference: str | None
    model: str | None
    note: str | None
    created_at: str


class Erasure(TypedDict):
    id: str
    decisions: int
    scrubbed: bool
    message: NotRequired[str]
    similar_references: NotRequired[list[str]]
    copies: NotRequired[list[dict[str, Any]]]


class Purge(TypedDict):
    id: str | None
    kind: str
    model: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    decisions: int
    created_at: str
    scrubbed: bool
