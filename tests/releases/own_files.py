"""What a user keeps outside the service: pickled estimators, a notice template and a language file."""

import io
import json
import os
import pickle
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from tests.releases.release import EMBEDDED, ROOT, read, restore_home, write
from tests.service.servers import Server
from whytree.core import estimators
from whytree.service.demo.applicants import ADVERSE, TARGET, made_up_applicants

# It uses every variable that the manual offers.
TEMPLATE = """\
Made-up Bank | {{ lang }} | {{ words.title }}
{{ decision_id }} | {{ reference }} | {{ model }} {{ version }} | {{ date }} | {{ decided_at.year }}
{{ outcome }} | {{ outcome_text }} | {{ adverse }} {{ reviewed }} {{ overridden }}
{{ summary | join(" ") }}
{% for reason in reasons %}
Reason {{ reason.code }} ({{ reason.feature }}): {{ reason.text }}
{% endfor %}
{% for change in changes %}
Change: {{ change.text }}
{% endfor %}
{{ reasons_note or "" }} | {{ changes_note or "" }} | {{ grounds | join(" ") }}
{{ words.field.format(name=words.review, value=contact) }}
"""
# A translation that has been begun: the rest is still as it was copied.
GERMAN = {
    'thousands = ","': 'thousands = "."',
    'decimal_point = "."': 'decimal_point = ","',
    "IF {conditions} THEN {outcome}": "WENN {conditions} DANN {outcome}",
    '" AND "': '" UND "',
    "{subject} is above {low}": "{subject} liegt über {low}",
    "{subject} is too low: it is {high} or less": "{subject} liegt nicht über {high}",
    "Notice of decision": "Mitteilung über die Entscheidung",
    "{year}-{month:02}-{day:02} (UTC)": "{day}.{month}.{year}",
    "Main reasons": "Die wichtigsten Gründe",
}
_SMALL = {"max_depth": 2, "max_leaf_nodes": 4, "n_estimators": 3}
_LABELS = {"amount": {"label": {"en": "amount", "zh": "金额"}, "direction": "down", "code": "R01"}}


def answers_of(estimator, rows):
    frame = pd.DataFrame(rows)
    found = {"predict": estimator.predict(frame).tolist(), "explain": list(map(estimator.explain, rows))}
    if is_classifier(estimator):
        found["predict_proba"] = estimator.predict_proba(frame).tolist()
    return found | {"params": estimator.get_params(), "importances": estimator.feature_importances_.tolist()}


def record_estimators(release):
    table = pd.read_csv(io.BytesIO(made_up_applicants(300)))
    (release / "estimators").mkdir()
    answers = {}
    for name, kind in vars(estimators).items():
        if name.startswith("_") or not (isinstance(kind, type) and kind.__module__ == estimators.__name__):
            continue
        assert issubclass(kind, BaseEstimator)
        estimator = kind()
        estimator.set_params(**{key: _SMALL[key] for key in estimator.get_params() if key in _SMALL})
        if is_classifier(estimator):
            estimator.set_params(adverse=ADVERSE, threshold=0.3, features=_LABELS)
            X, y = table.drop(columns=TARGET), table[TARGET]
        else:
            X, y = table.drop(columns=[TARGET, "amount"]), table["amount"]
        (release / "estimators" / f"{name}.pickle").write_bytes(pickle.dumps(estimator.fit(X, y)))
        rows = X.head(6).astype(object).where(X.notna(), None).to_dict("records")
        answers[name] = {"rows": rows, "answers": answers_of(estimator, rows)}
    write(release, "estimators", answers)


@contextmanager
def customised(release, folder):
    """The release's home, served with its templates by an installation that has its language file."""
    package = folder / "site" / "whytree"
    shutil.copytree(ROOT / "core", package / "core", ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copy(release / "languages" / "de.toml", package / "core" / "languages")
    restore_home(release, folder / "home")
    settings = {"notice_templates": release / "notice_templates", **EMBEDDED}
    with (
        patch.dict(os.environ, PYTHONPATH=str(package.parent)),
        Server(folder / "home", "--no-worker", **settings) as server,
    ):
        yield server


def record_notices(release, folder: Path):
    german = (ROOT / "core/languages/en.toml").read_text(encoding="utf-8")
    for english, translated in GERMAN.items():
        assert english in german, english
        german = german.replace(english, translated)
    for name, text in {
        "languages/de.toml": german,
        "notice_templates/notice.txt.jinja": TEMPLATE,
        "notice_templates/notice.html.jinja": f"<!doctype html>\n<pre>\n{TEMPLATE}</pre>\n",
    }.items():
        (release / name).parent.mkdir(exist_ok=True)
        (release / name).write_text(text, encoding="utf-8")
    paths = [
        f"/decisions/{decision}/notice?lang={lang}&format={form}"
        for decision, sent in read(release, "decisions").items()
        if json.loads(sent).get("action") != "refer"  # A referred case has no letter yet.
        for lang, form in (("de", "text"), ("en", "html"))
    ]
    with customised(release, folder) as server:
        write(release, "notices", {path: server.api.get(path).raise_for_status().text for path in paths})
