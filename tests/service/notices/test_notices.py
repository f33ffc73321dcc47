from html.parser import HTMLParser

import pytest

from tests.service.inline import InlineServer
from tests.service.servers import REFUSED, ok, problem
from whytree.core.languages import CATALOGUES

pytestmark = pytest.mark.database

APPROVED = {"owns_house": "yes", "monthly_income": 4200}
INCOME = {
    "monthly_income": {"label": {"en": "monthly income", "zh": "月收入"}, "unit": "¥", "direction": "up"}
}
DECLINED, ACCEPTED = (
    {lang: CATALOGUES[lang]["letter"][key] for lang in ("en", "zh")} for key in ("declined", "approved")
)
TOO_LOW = {
    "en": "Your monthly income (¥4,200) is too low: it is ¥5,000 or less",
    "zh": "您的月收入（¥4,200）过低：未超过¥5,000",
}
ENOUGH = {"en": "were ¥5,001 instead of ¥4,200", "zh": "由¥4,200变为¥5,001"}
WORDS = CATALOGUES["en"]["notice"]
CONTACT = "Write to <Reviews> & Appeals."

each_form = pytest.mark.parametrize("form", ["html", "text"])
each_language = pytest.mark.parametrize("lang", ["en", "zh"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += data


def decide(server, model, features=REFUSED, reference="application-17", **options):
    return f"/decisions/{ok(server.predict(model, features, reference, **options))['decision_id']}"


def read(server, decision, form="text", lang="en"):
    """What a reader of the preview sees."""
    response = server.api.get(f"{decision}/notice", params={"format": form, "lang": lang})
    assert response.status_code == 200, response.text
    return Page(response.text).text if form == "html" else response.text


def review(server, decision, outcome):
    ok(server.api.post(f"{decision}/reviews", json={"outcome": outcome, "note": "between us"}), 201)


@pytest.fixture(scope="module")
def lender(server, loans):
    return server.train(loans, adverse="reject", features=INCOME)["model"]


@each_form
@each_language
def test_a_refusal_has_every_part(server, lender, form, lang):
    decision, words = decide(server, lender), CATALOGUES[lang]["notice"]
    record, text = ok(server.api.get(decision)), read(server, decision, form, lang)
    parts = [record["created_at"][:4], "application-17", record["decision_id"], DECLINED[lang]]
    review_text = words["review_text"].replace(words["quote_id"], words["quote_reference"])
    parts += [TOO_LOW[lang], ENOUGH[lang], review_text, words["contact"]]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert server.all_items(f"{decision}/notices") == []


def test_accept_chooses_the_form_and_the_page_may_run_no_script(server, lender):
    path = f"{decide(server, lender)}/notice"
    page, text = server.api.get(path), server.api.get(path, headers={"Accept": "text/plain"})
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert text.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert text.text.startswith(f"*** {WORDS['draft']} ***\n\n{WORDS['title']}")


def test_an_unknown_language_lists_the_choices(server, lender):
    decision = decide(server, lender)
    for response in (
        server.api.get(f"{decision}/notice?lang=xx"),
        server.api.post(f"{decision}/notices?lang=xx"),
        server.api.post(f"{decision}/notices", json={"lang": "xx"}),
    ):
        assert "en, zh" in problem(response, 422)
    for body in ([], ["zh"], 0, {"lang": None}, {"language": "zh"}):
        problem(server.api.post(f"{decision}/notices", json=body), 422)
    problem(server.api.post(f"{decision}/notices?lang=en", json={"lang": "zh"}), 422)
    assert server.all_items(f"{decision}/notices") == []


def test_an_issued_notice_is_kept_word_for_word(server, lender):
    decision = decide(server, lender)
    first = ok(server.api.post(f"{decision}/notices", json={"lang": "zh"}), 201)
    assert first["text"] == read(server, decision, lang="zh").partition("***\n\n")[2]
    assert (first["outcome"], first["superseded"]) == ("reject", False)
    review(server, decision, "approve")
    second = ok(server.api.post(f"{decision}/notices"), 201)
    assert (second["outcome"], second["superseded"]) == ("approve", False)
    assert server.all_items(f"{decision}/notices", limit=1) == [first | {"superseded": True}, second]
    for form in ("html", "text"):
        assert server.api.get(f"{decision}/notices/{second['id']}?format={form}").text == second[form]
    problem(server.api.get(f"{decide(server, lender)}/notices/{first['id']}"), 404)
    problem(server.api.get(f"{decision}/notices/1"), 404)


@each_form
@each_language
def test_no_notice_says_refused_after_an_override(server, lender, form, lang):
    decision, words = decide(server, lender), CATALOGUES[lang]["notice"]
    review(server, decision, "approve")
    review(server, decision, None)
    issued = ok(server.api.post(f"{decision}/notices?lang={lang}"), 201)
    for text in (read(server, decision, form, lang), Page(issued[form]).text):
        assert ACCEPTED[lang] in text
        assert words["overridden"] in text
        for stale in (
            "declined",
            "未通过",
            DECLINED[lang],
            "4,200",
            "between us",
            words["adverse"],
            words["reasons"],
        ):
            assert stale not in text


def test_a_confirmed_refusal_keeps_its_reasons_and_a_reviewers_own_has_none(server, lender):
    confirmed, overturned = decide(server, lender), decide(server, lender, APPROVED)
    assert WORDS["reasons"] not in read(server, overturned)
    for decision in (confirmed, overturned):
        review(server, decision, "reject")
    assert WORDS["upheld"] in read(server, confirmed)
    assert TOO_LOW["en"] in read(server, confirmed)
    assert WORDS["ask_for_reasons"] in read(server, overturned)
    assert WORDS["reasons"] not in read(server, overturned)


@pytest.mark.parametrize("options", [{"explain": "none"}, {"explain": "full"}, {"lang": "zh"}])
def test_the_options_of_the_prediction_do_not_matter(server, lender, options):
    plain, other = decide(server, lender), decide(server, lender, **options)
    assert (
        read(server, other).partition(WORDS["outcome"])[2]
        == read(server, plain).partition(WORDS["outcome"])[2]
    )
    assert TOO_LOW["en"] in read(server, other)


def test_a_missing_value_is_called_so_and_not_given_the_declared_reason(server, loans):
    model = server.train(loans, adverse="reject", features={"monthly_income": {"reason": "Too poor"}})[
        "model"
    ]
    assert "Too poor" in read(server, decide(server, model))
    text = read(server, decide(server, model, REFUSED | {"monthly_income": None}, None))
    assert "Your monthly income was not provided" in text
    for wrong in ("Too poor", "None", "nan", WORDS["reference"]):
        assert wrong not in text


@each_form
def test_markup_stays_text(server, lender, form):
    category, label, reference = "<img src=x>", "<script>{{7*7}}{0}</script>", "</td><b>&amp;"
    table = "kind,decision\n" + f"{category},<u>no</u>\nplain,fine\n" * 20
    declared = {"adverse": "<u>no</u>", "features": {"kind": {"label": label, "locked": False}}}
    declared["outcome_words"] = {"<u>no</u>": "<u>no</u>"}
    model = server.train(server.upload(table.encode()), **declared)["model"]
    decision = decide(server, model, {"kind": category}, reference)
    text = read(server, decision, form)
    for written in (category, label, reference, "<u>no</u>"):
        assert written in text
    ordinary = Page(server.api.get(f"{decide(server, lender)}/notice").text)
    assert Page(server.api.get(f"{decision}/notice").text).tags == ordinary.tags


def test_a_long_list_of_categories_is_shortened_truthfully(server):
    rows = "".join(f"t{town},{'reject' if town < 20 else 'approve'}\n" for town in range(30))
    towns = server.upload(f"town,decision\n{rows * 10}".encode())
    model = server.train(towns, adverse="reject", features={"town": {"locked": False}})["model"]
    text = read(server, decide(server, model, {"town": "t19"}))
    assert "- Your town is “t19”.\n" in text
    offered = text.partition("If your town were “")[2].partition("”")[0]
    assert ok(server.predict(model, {"town": offered}))["prediction"] == "approve"


@each_language
def test_a_blend_gives_its_reasons_and_changes(server, loans, lang):
    row = {"age": 30, "owns_house": "no", "monthly_income": 2800, "education": "school"}
    opened = {name: {"locked": False} for name in row}
    model = server.train(loans, algorithm="forest", adverse="reject", validation=None, features=opened)[
        "model"
    ]
    answer = ok(server.predict(model, row, lang=lang))
    explanation, text = answer["explanation"], read(server, f"/decisions/{answer['decision_id']}", lang=lang)
    assert all(explanation[layer] for layer in ("blend", "reasons", "changes"))
    draft = ok(server.api.post(f"/decisions/{answer['decision_id']}/notice", json={"lang": lang}))
    for layer, key in (("reasons", "feature"), ("changes", "set")):
        assert [each[key] for each in draft[layer]] == [each[key] for each in explanation[layer]]
        assert all(each["text"] in text for each in draft[layer])
    assert explanation["text"] not in text


def test_a_regression_gives_its_number_and_grounds(server):
    table = "area,price\n" + "50,1200.50123456\n90,3400.5\n" * 20
    decision = decide(server, server.train(server.upload(table.encode()), "price")["model"], {"area": 50})
    issued = ok(server.api.post(f"{decision}/notices"), 201)
    assert issued["outcome"] == pytest.approx(1200.50123456)
    assert "Outcome: 1,200.5\n" in issued["text"]
    assert "Your area (50) is 70 or less" in issued["text"]
    review(server, decision, 2000)
    assert "Outcome: 2,000\n" in read(server, decision)
    assert "Your area" not in read(server, decision)


def test_the_operators_template(tmp_path, loan_csv):
    template = tmp_path / "notice.html.jinja"
    template.write_text("<p>Bank: {{ reference }}, {{ outcome }}, {{ reasons | length }}</p>")
    with InlineServer(tmp_path / "home", notice_templates=tmp_path, notice_contact=CONTACT) as server:
        model = server.train(server.upload(loan_csv), adverse="reject", validation=None)["model"]
        decision = decide(server, model, reference="<b>")
        issued = ok(server.api.post(f"{decision}/notices"), 201)
        assert issued["html"] == "<p>Bank: &lt;b&gt;, reject, 2</p>"
        assert issued["text"].endswith(f"{CONTACT}\n")
        for broken, fault in (("{% if %}", "line 1"), ("{{ nothing }}", "nothing"), (" ", "empty")):
            template.write_text(broken)
            assert fault in problem(server.api.post(f"{decision}/notices"), 409)
        template.write_text("Mended")
        assert read(server, decision, "html") == f"{WORDS['draft']}Mended"
        assert server.all_items(f"{decision}/notices") == [issued]
        assert "Traceback" not in server.output


@pytest.mark.parametrize(("adverse", "other"), [("bad", "good"), ("1", "0")])
def test_a_class_that_is_no_verdict_is_explained(server, adverse, other):
    table = "x,decision\n" + f"1,{adverse}\n2,{other}\n" * 20
    model = server.train(server.upload(table.encode()), adverse=adverse, features={"x": {"locked": False}})[
        "model"
    ]
    text = read(server, decide(server, model, {"x": 1}))
    assert "Outcome: unfavourable\n" in text
    assert "would change to “favourable”.\n" in text
