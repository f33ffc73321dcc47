"""The answers about changing versions, typed. `from` is a keyword, hence the calls in place of classes."""

from typing import Any, Literal, NotRequired, TypedDict

from whytree.service.client.results import Caveat, Condition, Metrics, Rule


class EditPreview(TypedDict):
    model: str
    version: int
    changes: list[str]
    nodes: list[dict[str, Any]]
    nodes_changed: int
    lines: NotRequired[list[Rule]]
    leaves: int
    depth: int
    flips: dict[str, Any]
    before: dict[str, Any]
    after: dict[str, Any]
    warnings: list[Caveat]


class Alias(TypedDict):
    model: str
    alias: str
    version: int
    previous_version: int | None


class Move(TypedDict):
    id: int
    action: Literal["promote", "rollback", "delete"]
    from_version: int | None
    to_version: int | None
    who: str
    created_at: str
    note: str | None
    forced: bool
    undoes: int | None


class AliasState(TypedDict):
    model: str
    alias: str
    version: int
    move: Move


class Gate(TypedDict):
    model: str
    alias: str
    metric: str | None
    at_least: float | None
    at_most: float | None
    max_flip_share: float | None
    dataset: str | None
    forbid_flags: list[str] | None
    conditions: list[dict[str, Any]] | None


class Statement(TypedDict):
    kind: Literal["reason", "change"]
    feature: str
    text: str
    code: str | None
    share: float | None
    flags: list[str]


class ProfitStep(TypedDict):
    threshold: float | None
    approval_rate: float
    bad_rate: float | None
    profit: float
    from_score: NotRequired[int | None]  # of a scorecard: the lowest score that is approved
    note: NotRequired[str]  # only in `current`


class Profit(TypedDict):
    model: str
    version: int
    gain: float
    loss: float
    rows: int | None
    measured: dict[str, Any]
    break_even: float
    cutoffs: list[ProfitStep]
    best: ProfitStep
    current: ProfitStep | None


class StatementChanges(TypedDict):
    counts: dict[str, int]
    added: list[Statement]
    removed: list[Statement]
    complete: bool


ChangedRule = TypedDict("ChangedRule", {"from": Rule, "to": Rule})
ComparedMetrics = TypedDict("ComparedMetrics", {"from": Metrics | None, "to": Metrics | None})
Direction = TypedDict("Direction", {"from": str, "to": str, "count": int})
Retyped = TypedDict("Retyped", {"feature": str, "from": str, "to": str})
Region = TypedDict(
    "Region", {"conditions": list[Condition], "from": str, "to": str, "rows": int, "text": str}
)
Example = TypedDict(
    "Example",
    {
        "row": NotRequired[int],
        "decision_id": NotRequired[str],
        "features": dict[str, Any],
        "from": dict[str, Any],
        "to": dict[str, Any],
    },
)


class RuleChanges(TypedDict):
    counts: dict[str, int]
    added: list[Rule]
    removed: list[Rule]
    changed: list[ChangedRule]
    base: NotRequired[dict[str, float]]  # of two scorecards
    complete: bool


class InputChanges(TypedDict):
    added: list[str]
    removed: list[str]
    newly_required: list[str]
    retyped: list[Retyped]


class Flips(TypedDict):
    count: int
    total: int
    share: float | None
    refused: int
    directions: list[Direction] | None
    actions: NotRequired[list[Direction]]
    differences: dict[str, float] | None
    examples: list[Example]


class Regions(TypedDict):
    items: list[Region]
    complete: bool


Comparison = TypedDict(
    "Comparison",
    {
        "model": str,
        "from": int,
        "to": int,
        "dataset": str | None,
        "rules": RuleChanges | None,
        "metrics": ComparedMetrics,
        "declarations": list[dict[str, Any]],
        "judgement": list[dict[str, Any]],
        "settings": list[dict[str, Any]],
        "inputs": InputChanges,
        "statements": StatementChanges,
        "flips": Flips | None,
        "regions": Regions | None,
        "limits": list[Caveat],
    },
)


class Challenger(TypedDict):
    model: str
    version: int
    since: str


class Challenge(Challenger):
    flips: Flips
    metrics: ComparedMetrics
    limits: list[Caveat]


class Stability(TypedDict):
    status: Literal["drift", "stable", "too_few", "not_sent", "no_baseline"]
    psi: float | None
    noise: float | None
    bins: list[dict[str, Any]]


class FeatureDrift(Stability):
    feature: str
    tested: bool
    sent: int
    missing: dict[str, float] | None
    unseen: float | None


class Performance(TypedDict):
    status: Literal["stable", "degraded", "too_few"]
    message: str
    measure: Literal["bad_rate", "error_rate", "mean"]
    count: int
    overall: dict[str, Any] | None
    recent: list[dict[str, Any]]
    bands: list[dict[str, Any]]
    rules: list[dict[str, Any]]
    months: list[dict[str, Any]]


class Drift(TypedDict):
    model: str
    version: int
    status: Literal["drift", "stable", "too_few"]
    message: str
    baseline: dict[str, Any] | None
    decisions: int
    drifted: list[str]
    features: list[FeatureDrift]
    leaves: Stability | None
    scores: Stability | None
    judgement: dict[str, list[dict[str, Any]]] | None
    outcomes: dict[str, Any] | None
    window: dict[str, Any]
    series: dict[str, Any] | None
    performance: Performance


class Evaluation(TypedDict):
    model: str
    version: int
    dataset: str
    rows: int
    metrics: Metrics
    held_out: bool | None
    group_rates: dict[str, Any]
    rules: list[dict[str, Any]]
    warnings: list[Caveat]


class Card(TypedDict):
    model: str
    version: int
    sha256: str
    data: dict[str, Any]
    inputs: list[dict[str, Any]]
    settings: dict[str, Any]
    metrics: dict[str, Metrics | None]
    measured: dict[str, dict[str, Any]]
    notes: dict[str, str | None]
    evaluations: list[dict[str, Any]]
    directions: list[dict[str, Any]]
    readability: dict[str, Any] | None
    rules: list[Rule]
    reasons: list[dict[str, Any]]
    group_rates: dict[str, Any]
    warnings: list[Caveat]
