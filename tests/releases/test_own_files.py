"""What a user kept outside the service goes on working."""

import pickle
import re
from dataclasses import field, make_dataclass

import orjson
import pytest

from tests.releases.own_files import answers_of, customised
from tests.releases.release import HERE, RELEASES, known_part, read, unworded
from whytree.core.languages import CATALOGUES
from whytree.core.tree import declarations, model, schema, tree
from whytree.service.notices.printing import marked

PICKLES = [(release, name) for release in RELEASES for name in read(release, "estimators")]


@pytest.mark.parametrize(("release", "name"), PICKLES, ids=lambda each: getattr(each, "name", each))
def test_a_pickled_estimator_answers_as_it_did(release, name):
    recorded = read(release, "estimators")[name]
    estimator = pickle.loads((release / "estimators" / f"{name}.pickle").read_bytes())
    for loaded in (estimator, pickle.loads(pickle.dumps(estimator))):
        now = orjson.loads(orjson.dumps(answers_of(loaded, recorded["rows"])))
        assert unworded(known_part(now, recorded["answers"])) == unworded(recorded["answers"])


def test_an_old_pickle_gets_the_fields_that_were_added_since(monkeypatch):
    for module, name in ((model, "Model"), (tree, "Tree"), (schema, "Feature"), (declarations, "Declared")):
        added = [("added", list, field(default_factory=list))]
        monkeypatch.setattr(
            module, name, make_dataclass(name, added, bases=(getattr(module, name),), frozen=True)
        )
    old = pickle.loads((HERE / "0.1.0/estimators/CARTClassifier.pickle").read_bytes()).model_
    parts = (old, old.trees[0], old.schema.features[0], old.declared["amount"])
    assert [part.added for part in parts] == [[]] * 4


def corrected(notice):
    """Release 0.1.0 named the class, advised on features that nobody had opened, spoke of "your answer",
    and printed every digit of a predicted number. Three of its stock sentences were untrue or British."""
    if "| en |" in notice:  # A language file keeps its own words.
        notice = re.sub(r" \(recorded as “\w+”\)", "", notice)
        notice = re.sub(r"Your answer for “([\w ]+)”", r"The figure for your \1", notice)
        words = CATALOGUES["en"]["notice"]
        for name, was in (
            ("automatic", "This decision was made automatically, from the information in your application."),
            ("adverse", "We are sorry that the decision is not in your favour."),
            ("contact", "To do so, contact the organisation that sent you this notice."),
        ):
            notice = notice.replace(was, words[name])
        notice = re.sub(r"(?m)(\| favourable \| False \w+ \w+\n)", rf"\1{words['welcome']} ", notice)
    note = CATALOGUES["en"]["letter"]["no_advice"] if "| en |" in notice else ""
    notice = re.sub(r"(?m)(?:^Change: .*\n)+(.*) \| .* \| ", rf"\1 | {note} | ", notice)
    marks = str.maketrans(",.", ".," if "| de |" in notice else ",.")
    return re.sub(
        r"(?m)^(\d+\.\d+) \| \S+",
        lambda found: f"{found[1]} | " + f"{round(float(found[1]), 2):,}".removesuffix(".0").translate(marks),
        notice,
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.slow
def test_a_template_and_a_language_file_give_the_notices_that_they_did(release, tmp_path):
    notices = read(release, "notices")
    assert any("liegt" in text and "Made-up Bank" in text for text in notices.values())
    with customised(release, tmp_path) as server:
        for path, text in notices.items():
            form, lang = re.search(r"format=(\w+)", path)[1], re.search(r"lang=(\w+)", path)[1]
            expected = marked(corrected(text), form, lang, "draft") if release.name == "0.1.0" else text
            assert server.api.get(path).text == expected
