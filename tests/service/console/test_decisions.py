import base64
import hashlib
import html
import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.servers import REFUSED, new_name, ok
from whytree.service.console.notices import letter_response

REASON = "Your monthly income (4,200) is too low: it is 5,000 or less"


@pytest.fixture(scope="module")
def lender(server, loans):
    return server.train(loans, adverse="reject", validation={"folds": 2})["model"]


def decide(server, model, reference=None, features=REFUSED, **options):
    answer = ok(server.predict(model, features, reference, version="1", **options))
    return f"/console/decisions/{answer['decision_id']}"


def listed(page):
    return re.findall(r'href="(/console/decisions/[\w-]+)"', page)


def source(style):
    return f"'sha256-{base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()}'"


def test_decisions_are_found_by_reference_or_id_and_paged_latest_first(server, visitor, lender):
    reference = new_name()
    made = [decide(server, lender, reference) for _ in range(27)]
    first = visitor.page("/console/decisions", reference=f" {reference} ")
    following = html.unescape(re.search(r'href="([^"]*cursor=[^"]*)">Next page', first)[1])
    assert listed(first) + listed(visitor.page(following)) == made[::-1]
    by_id = visitor.get("/console/decisions", params={"reference": made[0].rpartition("/")[2]})
    assert by_id.url.path == made[0]
    for narrower in {"prediction": "approve"}, {"since": "2999-01-01"}, {"until": "2001-01-01"}:
        assert "No decision matches" in visitor.page("/console/decisions", reference=reference, **narrower)
    refused = visitor.get("/console/decisions", params={"since": "last week"})
    assert refused.status_code == 422
    assert re.search(r'value="last week".*\s+<p [^>]*class="field-error">Must be a date', refused.text)


def test_a_decision_is_explained_in_the_readers_language_however_it_was_asked(server, visitor, lender):
    path = decide(server, lender, explain="none", lang="zh")
    page = visitor.page(path)
    for words in REASON, "were 5,001 instead of 4,200", "monthly_income &lt;= 5000", "The same answer":
        assert words in page
    assert "4,200" in (chinese := Visitor(server, "zh").sign_in().page(path))
    assert REASON not in chinese


def test_a_review_supersedes_the_notice_and_markup_stays_text(server, visitor, lender):
    path = decide(server, lender, MARKUP, {**REFUSED, "education": MARKUP, MARKUP: [MARKUP]})
    issued = visitor.submit(f"{path}/notices?lang=en").url.path
    letter = visitor.get(f"{issued}/letter")
    assert REASON in letter.text
    sheet = re.search("<style>(.*)</style>", letter.text, re.DOTALL)[1]
    assert f"default-src 'none'; style-src {source(sheet)}; img" in letter.headers["Content-Security-Policy"]
    refused = visitor.submit(f"{path}/reviews", {"outcome": "maybe", "note": "Seen the payslips"})
    assert refused.status_code == 422
    assert 'id="field-outcome-about" class="field-error"' in refused.text
    assert "Seen the payslips</textarea>" in refused.text
    page = visitor.submit(f"{path}/reviews", {"outcome": "approve", "note": MARKUP, "reviewer": MARKUP}).text
    assert "A reviewer changed the outcome" in page
    assert "Superseded" in page
    assert "Issue a new notice" in visitor.page(issued)
    kept = visitor.page(f"{issued}/letter")
    assert "SUPERSEDED" in kept
    assert re.sub(r"<style>\.whytree-mark.*?</p>", "", kept, count=1) == letter.text
    for each in page, letter.text, visitor.page("/console/decisions", reference=MARKUP):
        assert "&lt;b&gt;x" in each
        assert "<b>" not in each


@pytest.mark.parametrize(
    ("target", "algorithm"), [("decision", "forest"), ("decision", "c45"), ("age", "model_tree")]
)
def test_blends_and_regressions_can_be_read_and_noticed(server, visitor, loans, target, algorithm):
    model = server.train(loans, target, algorithm=algorithm, validation={"folds": 2})["model"]
    unknown = dict.fromkeys({"age", "owns_house", "monthly_income", "education", "decision"} - {target})
    path = decide(server, model, features=unknown)
    recorded = ok(server.api.get(path.removeprefix("/console")))
    assert recorded["explanation"]["text"] in html.unescape(visitor.page(path))
    assert recorded["decision_id"] in visitor.page(f"{path}/notice/letter", lang="zh")


def test_a_key_sees_only_its_models_and_the_controls_of_its_roles(server, lender):
    path = decide(server, lender)
    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert "Record the review" not in reader.page(path)
    assert "Issue this notice" not in reader.page(f"{path}/notice")
    assert reader.submit(f"{path}/reviews", {"note": "x"}).status_code == 403
    assert reader.submit(f"{path}/notices").status_code == 403
    outsider = Visitor(server).sign_in(new_key(server, "review", models=[new_name()])["key"])
    assert not listed(outsider.page("/console/decisions"))
    assert "No decision matches" in outsider.page("/console/decisions", reference=path.rpartition("/")[2])
    assert outsider.get("/console/decisions", params={"model": lender}).status_code == 403
    assert outsider.get(f"{path}/notice/letter").status_code == 404


def test_an_operators_styles_are_hashed_as_a_browser_reads_them():
    letter = '<style media="print">a\r\nb</style><p style="content: &quot;x&quot;">c</p><STYLE>d&gt;</STYLE>'
    policy = letter_response(letter).headers["Content-Security-Policy"]
    assert set(re.findall("'sha256-.*?'", policy)) == set(map(source, ["a\nb", 'content: "x"', "d&gt;"]))
