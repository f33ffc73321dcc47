import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from tests.service.inline import InlineServer
from tests.service.notices.test_notices import APPROVED, Page, decide, read
from tests.service.servers import new_name, ok, problem
from whytree.core.languages import CATALOGUES
from whytree.service.cli import main
from whytree.service.notices.printing import bound, marked

pytestmark = pytest.mark.database

WORDS = CATALOGUES["en"]["notice"]
HEAD = {
    "sender": {"en": "Example <Bank>", "zh": "示例银行"},
    "address": "1 Example Street\nExampletown",
    "subject": {"en": "Your loan application"},
}
US = HEAD | {
    "template": "us",
    "agency": "Example Agency",
    "paragraphs": {"ecoa": "On ECOA.", "fcra": "On FCRA."},
}
TO = {"name": "A. <b>Example</b>", "address": "2 Sample Road\nSampleville"}
REPORT = {"bureau": "Example Bureau", "bureau_address": "PO Box 0", "bureau_phone": "800-555-0100"}
SCORE = {"score": "612", "score_date": "May 4", "score_range": "300 to 850", "score_factors": "Late payments"}


@pytest.fixture(scope="module")
def trained(server, loans):
    features = {"monthly_income": {"direction": "up"}}
    return server.train(loans, adverse="reject", features=features, validation=None)["model"]


@pytest.fixture
def lender(server, trained):
    set_head(server, trained, HEAD)
    return trained


def set_head(server, model, head):
    return ok(server.api.put(f"/models/{model}/letterhead", json=head))


def issue(server, decision, **body):
    return server.api.post(f"{decision}/notices", json=body)


def draft(server, decision, **body):
    return ok(server.api.post(f"{decision}/notice", json=body))


def review(server, decision, outcome, **more):
    ok(server.api.post(f"{decision}/reviews", json={"outcome": outcome, **more}), 201)


def id_of(decision):
    return decision.rpartition("/")[2]


def test_a_letter_has_its_sender_and_addressee_as_text(server, lender):
    kept = ok(server.api.get(f"/models/{lender}/letterhead"))
    assert kept == kept | HEAD == set_head(server, lender, kept)
    decision = decide(server, lender)
    letter = ok(issue(server, decision, fields=TO), 201)
    for text in (letter["text"], Page(letter["html"]).text):
        assert all(part in text for part in ("Example <Bank>", HEAD["address"], "Your loan", *TO.values()))
        assert WORDS["draft"] not in text
    chinese = draft(server, decision, lang="zh")
    assert "示例银行" in chinese["text"] and {"kind": "letterhead", "name": "subject"} in chinese["lacking"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])  # Never on the same day.
def test_dates_are_the_lenders(server, lender, zone):
    set_head(server, lender, {"time_zone": zone})
    decision = decide(server, lender)
    letter = ok(issue(server, decision), 201)
    for record, label in ((letter, "\n"), (ok(server.api.get(decision)), f"{WORDS['date']}: ")):
        day = datetime.fromisoformat(record["created_at"]).astimezone(ZoneInfo(zone))
        assert f"{label}{day:%B} {day.day}, {day.year}\n" in letter["text"]


def test_bad_input_is_refused_by_name(server, lender):
    decision = decide(server, lender)
    for body, cause in (
        ({"fields": {"name": "x" * 101}}, "fields.name: Takes at most 100"),
        ({"fields": {"name": "a\u2028b"}}, "one line"),
        ({"fields": {"address": "a\n" * 6}}, "5 lines"),
        ({"fields": {"address": "a\0"}}, "U+0000"),
        ({"fields": {"name": ["a"]}}, "Must be text"),
        ({"fields": {"items": "a"}}, "cannot be a name"),
        ({"reasons": [" "]}, "blank"),
        ({"leave_out": ["owns_house"]}, "main reason"),
        ({"expected_outcome": "maybe"}, "maybe"),
        ({"name": "a"}, "fields"),
    ):
        assert cause in problem(issue(server, decision, **body), 422)
    for head in ({"time_zone": "../x"}, {"time_zone": "America"}, {"sender": {"xx": "a"}}, {"template": "x"}):
        assert next(iter(head)) in problem(server.api.put(f"/models/{lender}/letterhead", json=head), 422)
    assert "favourable" in problem(issue(server, decide(server, lender, APPROVED), reasons=["No."]), 422)
    assert server.all_items(f"{decision}/notices") == []


def test_a_change_can_be_left_out_and_its_reason_stays(server, lender):
    decision = decide(server, lender)
    whole, cut = draft(server, decision), draft(server, decision, leave_out=["monthly_income"])
    [change] = whole["changes"]
    assert change["text"] in whole["text"] and change["text"] not in cut["text"]
    assert cut["changes"] == [change | {"left_out": True}]
    assert cut["reasons"] and all(reason["text"] in cut["text"] for reason in whole["reasons"])


def test_repeats_make_one_letter_and_a_stale_request_none(server, lender):
    decision = decide(server, lender)
    with ThreadPoolExecutor(3) as threads:
        twins = list(threads.map(lambda _: ok(issue(server, decision, fields=TO), 201), range(3)))
    assert twins == server.all_items(f"{decision}/notices") * 3
    assert ok(issue(server, decision, fields=TO | {"name": "B"}), 201)["id"] != twins[0]["id"]
    review(server, decision, "approve")
    assert "'approve'" in problem(issue(server, decision, expected_outcome="reject"), 409)
    problem(server.api.post(f"{decision}/notice", json={"expected_outcome": "reject"}), 409)


def test_a_draft_is_stale_after_a_review_with_the_same_outcome(server, lender):
    decision = decide(server, lender)
    seen = ok(server.api.post(f"{decision}/notice", json={}))["review"]
    review(server, decision, "reject", reasons=["We could not verify your income."])
    assert "anew" in problem(issue(server, decision, expected_review=seen), 409)
    seen = ok(server.api.post(f"{decision}/notice", json={}))["review"]
    ok(issue(server, decision, expected_review=seen), 201)


def test_a_refusal_after_an_overturn_is_the_persons_own(server, lender):
    decision = decide(server, lender)
    first = ok(issue(server, decision), 201)
    review(server, decision, "approve")
    review(server, decision, "reject", reasons=["We could not verify your income."])
    text = ok(issue(server, decision), 201)["text"]
    assert "- We could not verify your income." in text and WORDS["decided_again"] in text
    assert not any(stale in text for stale in (WORDS["upheld"], WORDS["ask_for_reasons"], "4,200"))
    assert "- Other." in draft(server, decision, reasons=["Other."])["text"]
    path = f"{decision}/notices/{first['id']}"
    assert ok(server.api.get(path)) == first | {"superseded": True}
    for form in ("html", "text"):
        assert WORDS["superseded"] in server.api.get(path, params={"format": form}).text


def test_no_adverse_letter_lacks_reasons_unnoticed(server, lender):
    decision = decide(server, lender, APPROVED)
    review(server, decision, "reject")
    assert "without_reasons" in problem(issue(server, decision), 409)
    set_head(server, lender, {})
    problem(issue(server, decision, fields=TO), 409)
    for body in ({}, {"fields": TO, "without_reasons": True}):
        assert "no_reasons" in [each["code"] for each in ok(issue(server, decision, **body), 201)["warnings"]]


def test_the_us_letter_needs_and_prints_each_part(server, lender):
    decision, fields = decide(server, lender), TO | REPORT | SCORE
    for part in ("sender", "address", "agency", "paragraphs"):
        set_head(server, lender, US | {part: None})
        assert f"letterhead.{part}" in problem(issue(server, decision, fields=fields), 409)
    set_head(server, lender, US)
    for name in fields:
        assert draft(server, decision, fields=fields | {name: " "})["missing"] == [f"fields.{name}"]
        problem(issue(server, decision, fields=fields | {name: None}), 409)
    letter = ok(issue(server, decision, fields=fields), 201)
    for text in (letter["text"], Page(letter["html"]).text):
        assert all(part in text for part in (*fields.values(), US["agency"], *US["paragraphs"].values()))
    text = ok(issue(server, decision, fields=TO | {"bureau": "none"}), 201)["text"]
    assert "On ECOA." in text and "On FCRA." not in text
    assert "On ECOA." not in ok(issue(server, decide(server, lender, APPROVED), fields=TO), 201)["text"]
    review(server, unexplained := decide(server, lender, APPROVED), "reject")
    assert "reasons" in problem(issue(server, unexplained, fields=fields, without_reasons=True), 409)


def test_a_batch_refuses_row_by_row_and_prints_as_one(server, lender):
    rows = [{"decision_id": id_of(decide(server, lender)), "fields": {"name": name}} for name in "PQ"]
    rows[1:1] = [{"decision_id": "nobody"}, None, rows[0] | {"expected_outcome": "approve"}, rows[0]]
    done = ok(server.api.post("/notices", json={"letters": rows}))
    assert (done["issued"], done["repeated"], done["refused"]) == (2, 1, 3)
    statuses = [each["error"] and each["error"]["status"] for each in done["results"]]
    assert statuses == [None, 404, 422, 409, None, None]
    ids = [each["notice_id"] for each in done["results"] if each["notice_id"]]
    review(server, f"/decisions/{rows[-1]['decision_id']}", "approve")
    html = server.api.post("/notices/print", json={"notices": ids}).text
    assert html.index("Dear P") < html.index(WORDS["superseded"]) < html.index("Dear Q")
    assert [html.count(each) for each in ("<body", "@page", "Dear P", WORDS["superseded"])] == [1] * 4
    assert "1000" in problem(server.api.post("/notices", json={"letters": [{}] * 1001}), 422)
    other = ok(server.api.post("/keys", json={"name": new_name(), "roles": ["review"], "models": ["x"]}), 201)
    headers = {"Authorization": f"Bearer {other['key']}"}
    problem(server.api.post("/notices/print", json={"notices": ids}, headers=headers), 404)
    assert ok(server.api.post("/notices", json={"letters": rows}, headers=headers))["refused"] == len(rows)


def test_erasure_removes_the_fields(server, lender):
    reference, name = new_name(), new_name()
    ok(issue(server, decide(server, lender, reference=reference), fields={"name": name}), 201)
    assert name in str(server.sql("SELECT fields FROM notices"))
    ok(server.api.post("/erasures", json={"reference": reference}))
    assert name not in str(
        [server.sql(f"SELECT * FROM {each}") for each in ("notices", "audit_log", "claims")]
    )


@pytest.mark.parametrize(
    "start", ["", "<!doctype html>", "<head><title>T</title></head>", "<!-- <body> --><BODY class=a>"]
)
def test_any_document_takes_a_mark_and_a_place_in_a_batch(start):
    document = marked(f"{start}Hello</body>", "html", "gone", "draft")
    assert document.startswith(f"{start}<style>")
    assert Page("".join(bound([("en", document)]))).text.strip() == f"{WORDS['draft']}Hello"


def test_a_template_sees_the_features_and_names_its_fields(tmp_path, loan_csv):
    source = "{{ features.monthly_income }} {{ fields.branch }}{% if fields.ps %}{{ fields.ps }}{% endif %}"
    (tmp_path / "notice.txt.jinja").write_text(source)
    with InlineServer(tmp_path / "home", notice_templates=tmp_path) as server:
        decision = decide(server, server.train(server.upload(loan_csv), validation=None)["model"])
        assert WORDS["draft"] in read(server, decision)
        assert draft(server, decision)["missing"] == ["fields.branch"]
        letter = ok(issue(server, decision, fields={"branch": "North", "adress": "x"}), 201)
        assert letter["text"] == "4200 North"
        assert "adress" in letter["warnings"][-1]["message"]


def test_the_commands(server, lender, tmp_path):
    def run(*arguments):
        key = server.api.headers["Authorization"].removeprefix("Bearer ")
        environment = {"WHYTREE_URL": server.url, "WHYTREE_KEY": key}
        return CliRunner().invoke(main, ["letters", *map(str, arguments)], env=environment)

    decision, file, page = id_of(decide(server, lender)), tmp_path / "given", tmp_path / "letters.html"
    file.write_text(json.dumps(json.loads(run("letterhead", lender).stdout) | {"sender": "Other Bank"}))
    assert "Other Bank" in run("letterhead", lender, "--set", file).stdout
    address = ("--field", "address=1 Road", "--field", "address=Town")
    assert "1 Road\nTown" in run("preview", decision, *address).stdout
    notice = json.loads(run("issue", decision, *address, "--json").stdout)["id"]
    assert notice in run("list", decision).stdout
    assert run("print", notice, "-o", page).exit_code == 0 and "Other Bank" in page.read_text()
    file.write_text(f'decision_id,name,reasons\n{decision},"Example, A.",Mine.\nnobody,B,\n')
    done = run("batch", file, "-o", page)
    assert done.exit_code == 1 and "1 issued, 0 issued before, 1 refused." in done.stdout
    assert "Dear Example, A.," in page.read_text() and "Mine." in page.read_text()
