"""Every builder, pruning, search and candidates, over HTTP."""

import json
from xml.etree import ElementTree

import pytest

from tests.service.servers import REFUSED, ok, problem
from whytree.service.registry.schemas import RuleSchema, VersionSchema

PRUNED = {"criterion": "gini", "prune": "reduced_error"}


def path_of(version):
    return f"/models/{version['model']}/versions/{version['version']}"


def header_of(path):
    return path.read_text(encoding="utf-8-sig").splitlines()[0].split(",")


@pytest.fixture(scope="module")
def melons(server, worked):
    """The target, and the ids of the rows to grow on and to prune on."""
    train, prune = worked / "watermelon_train.csv", worked / "watermelon_prune.csv"
    return header_of(train)[-1], server.upload(train.read_bytes()), server.upload(prune.read_bytes())


@pytest.mark.parametrize("algorithm", ["auto", "cart", "id3", "c45", "forest"])
def test_every_classifier_trains_and_answers(server, loans, algorithm):
    version = server.train(loans, algorithm=algorithm, ignore=["age", "education"], validation=None)
    assert VersionSchema().validate(version) == {}
    assert version["algorithm"] == algorithm
    features = dict.fromkeys(version["inputs"]) | REFUSED
    assert ok(server.predict(version["model"], features))["prediction"] == "reject"


def test_a_model_trees_stored_rules_keep_their_formulas(server):
    rows = "".join(f"{x / 2},{abs(x - 30) * 1.5}\n" for x in range(60))
    version = server.train(server.upload(f"x,y\n{rows}".encode()), "y", algorithm="model_tree")
    rules = server.all_items(f"{path_of(version)}/rules")
    assert len(rules) == version["leaves"]
    assert all(rule["formula"] and RuleSchema().validate(rule) == {} for rule in rules)
    assert ok(server.predict(version["model"], {"x": 5.25}))["prediction"] == pytest.approx(29.25, abs=0.5)


def test_a_forest_is_read_one_tree_at_a_time_and_stores_no_rules(server, loans):
    stored = server.count("rules")
    version = server.train(loans, algorithm="forest", params={"n_estimators": 4}, validation=None)
    path = path_of(version)
    assert server.count("rules") == stored
    assert 0 <= version["metrics"]["out_of_bag"]["accuracy"] <= 1
    trees = [ok(server.api.get(f"{path}/tree?tree={tree}"))["nodes"] for tree in range(4)]
    assert (version["trees"], version["nodes"]) == (4, sum(map(len, trees)))
    leaves = [[node["id"] for node in nodes if not node["children"]] for nodes in trees]
    assert version["leaves"] == sum(map(len, leaves))
    assert [rule["id"] for rule in server.all_items(f"{path}/rules", limit=1)] == leaves[0]
    assert [rule["id"] for rule in server.all_items(f"{path}/rules", limit=2, tree=3)] == leaves[3]
    chosen = [each for each in server.all_items(f"{path}/nodes/0/candidates", tree=3) if each["chosen"]]
    assert [each["feature"] for each in chosen] == [trees[3][0]["feature"]]


@pytest.mark.parametrize("view", ["tree", "rules", "nodes/0/candidates"])
@pytest.mark.parametrize("tree", [1, -1])
def test_a_tree_that_does_not_exist_is_refused(server, loan, view, tree):
    assert "no tree" in problem(server.api.get(f"/models/{loan}/versions/1/{view}?tree={tree}"), 422)


def test_a_search_keeps_every_cell_and_trains_the_best(server, loans):
    version = server.train(loans, search={"max_depth": [1, None], "criterion": ["gini", "entropy"]})
    assert VersionSchema().validate(version) == {}
    scores = {
        (cell["params"]["max_depth"], cell["params"]["criterion"]): cell["score"]
        for cell in version["search"]["cells"]
    }
    assert len(scores) == 4
    assert version["params"]["max_depth"] is None
    assert version["leaves"] == 3


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"params": {"epsilon": 0.1}}, "id3"),
        ({"algorithm": "c45", "target": "age", "task": "regression"}, "cart"),
        ({"algorithm": "model_tree"}, "cart"),
        (
            {"search": {"max_depth": list(range(1, 41)), "min_samples_leaf": list(range(1, 27))}},
            "limit is 1000",
        ),
        ({"search": {"max_depth": []}}, "max_depth"),
        ({"search": {"max_depth": 3}}, "max_depth"),
        ({"search": {"max_depth": [2, 0]}}, "max_depth"),
        ({"search": {"max_dept": [2]}}, "max_depth"),
        ({"search": {"max_depth": [2]}, "params": {"max_depth": 3}}, "max_depth"),
        ({"search": {}}, "empty"),
        ({"search": {"prune_dataset": ["a"]}, "params": PRUNED}, "`params`"),
        ({"params": PRUNED | {"prune_dataset": "nowhere"}}, "nowhere"),
        ({"params": PRUNED | {"prune_dataset": "a\0b"}}, "prune_dataset"),
        ({"params": PRUNED | {"prune_dataset": 7}}, "prune_dataset"),
        ({"keep": ["height"]}, "height"),
    ],
)
def test_what_cannot_work_is_refused_at_once(server, loans, fields, cause):
    before = server.stored()
    assert cause in problem(server.submit(loans, **fields), 422)
    assert server.stored() == before


def test_a_negative_target_is_refused_for_poisson(server):
    dataset = server.upload(b"x,y\n1,-0.5\n2,3\n")
    assert "squared_error" in problem(server.submit(dataset, "y", params={"criterion": "poisson"}), 422)


def test_an_id_column_is_left_out_unless_it_is_kept(server):
    rows = "".join(f"n{row},0,{'ab'[row % 2]}\n" for row in range(60))
    dataset = server.upload(f"name,x,decision\n{rows}".encode())
    version = server.train(dataset, validation=None)
    assert version["inputs"] == []
    assert ("id_column", "name") in [(each["code"], each["feature"]) for each in version["warnings"]]
    assert server.train(dataset, keep=["name"], validation=None)["inputs"] == ["name"]


def test_pruning_on_another_dataset(server, melons, worked):
    target, train, _ = melons
    prune = server.upload((worked / "watermelon_prune.csv").read_bytes())
    version = server.train(train, target, algorithm="id3", params=PRUNED | {"prune_dataset": prune})
    assert VersionSchema().validate(version) == {}
    assert (version["leaves"], version["pruning"]["leaves_removed"]) == (3, 8)
    assert server.api.delete(f"/datasets/{prune}").status_code == 204
    assert sum(each["chosen"] for each in server.all_items(f"{path_of(version)}/nodes/0/candidates")) == 1


def test_rows_that_prune_neither_train_nor_validate(server, melons, loans, worked):
    target, train, prune = melons

    def refusal(dataset, **fields):
        return problem(
            server.submit(train, target, params=PRUNED | {"prune_dataset": dataset}, **fields), 422
        )

    assert "training dataset" in refusal(train)
    assert "lacks" in refusal(loans)
    for same_rows in (prune, server.upload((worked / "watermelon_prune.csv").read_bytes())):
        assert "validation dataset" in refusal(prune, validation={"dataset": same_rows})


def test_a_pruning_dataset_is_in_use_until_the_job_ends(cramped, loan_csv):
    train, prune = cramped.upload(loan_csv), cramped.upload(loan_csv)
    job = ok(cramped.submit(train, params=PRUNED | {"prune_dataset": prune}), 202)
    assert job["id"] in problem(cramped.api.delete(f"/datasets/{prune}"), 409)
    ok(cramped.api.post(f"/trainings/{job['id']}/cancel"))
    assert cramped.api.delete(f"/datasets/{prune}").status_code == 204


def test_candidates_come_from_the_dataset_for_as_long_as_it_exists(server, worked):
    file = worked / "watermelon.csv"
    dataset = server.upload(file.read_bytes())
    version = server.train(dataset, header_of(file)[-1], algorithm="id3")
    nodes = f"{path_of(version)}/nodes"
    found = server.all_items(f"{nodes}/0/candidates", limit=4)
    gains = {"色泽": 0.1081, "根蒂": 0.1427, "敲声": 0.1408, "纹理": 0.3806, "脐部": 0.2892, "触感": 0.0060}
    assert {each["feature"]: each["gain"] for each in found} == pytest.approx(gains, abs=1e-4)
    assert [each["feature"] for each in found if each["chosen"]] == ["纹理"]
    for node in (version["nodes"], -1, "root", "9" * 30):
        assert "no node" in problem(server.api.get(f"{nodes}/{node}/candidates"), 404)
    assert server.api.delete(f"/datasets/{dataset}?force=true").status_code == 204
    assert "deleted" in problem(server.api.get(f"{nodes}/0/candidates"), 410)
    ok(server.api.get(f"{path_of(version)}/tree"))


def test_a_deep_tree_over_many_features_derives_its_rules(server):
    ones = range(420)
    lines = [",".join([*(f"x{one}" for one in ones), "decision"])]
    lines += [",".join([*("01"[one == row] for one in ones), "ab"[row in ones]]) for row in range(900)]
    stored = server.count("rules")
    version = server.train(server.upload("\n".join(lines).encode()), validation=None)
    assert (version["depth"], server.count("rules")) == (420, stored)
    assert len(server.all_items(f"{path_of(version)}/rules", limit=300)) == 421


def test_a_tree_5000_deep_trains_stores_predicts_and_exports(server):
    rows = "".join(f"{x},{'ab'[x % 2]}\n" for x in range(5001))
    version = server.train(server.upload(f"x,decision\n{rows}".encode()), validation=None)
    path = path_of(version)
    assert version["depth"] == 5000
    assert len(ok(server.api.get(f"{path}/tree"))["nodes"]) == 10_001
    assert len(server.all_items(f"{path}/rules")) == 5001
    for x in (0, 2501, 5000):
        answer = ok(server.predict(version["model"], {"x": x}))
        assert answer["prediction"] == "ab"[x % 2]
        ok(server.api.get(f"/decisions/{answer['decision_id']}"))
    files = {}
    for format in ("json", "text", "svg", "dot"):
        response = server.api.get(f"{path}/export", params={"format": format})
        assert response.status_code == 200, response.text
        assert len(response.content) < 1000 * version["nodes"]
        files[format] = response.content
    assert json.loads(files["json"])
    assert ElementTree.fromstring(files["svg"]).tag.endswith("svg")
    assert files["text"].count(b"\n") == 10_001
    assert files["dot"].count(b" -> ") == 10_000
