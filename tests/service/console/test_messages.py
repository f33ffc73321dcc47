"""The catalogue of warnings and refusals agrees with the source, and the console speaks through it."""

import re

import pytest
from flask import Flask
from marshmallow import Schema, ValidationError, fields, validate

from tests.support.messages import ROOT, is_built_from, lacking, skeleton, templates
from whytree.core.problems import InputError, unknown
from whytree.core.table.reading import read_table
from whytree.service.base.errors import Problem
from whytree.service.base.messages import entries, identify, reword
from whytree.service.base.messages.matching import GAP
from whytree.service.console.language import CHINESE
from whytree.service.console.messages import CONTROLS, refusal, said


def asking_in(language):
    return Flask(__name__).test_request_context(headers={"Accept-Language": language})


def test_every_entry_is_still_in_the_source():
    source = {skeleton(each.text.replace("!r}", "}")) for each in templates()}
    phrases = re.findall(r'(?m)^\w+ = "(.+)"$', (ROOT / "core/languages/en.toml").read_text())
    source |= {skeleton(each.replace("!r}", "}")) for each in phrases}
    source |= set(fields.UUID.default_error_messages.values())
    texts = [each for each in source if " " in each]

    def is_there(entry):
        if counted := re.fullmatch(r"(?:1|\{\}) (\w+?)s?", entry):
            return entry in source or counted[1] in source
        whole = {entry, entry.removeprefix("{} is ").removesuffix(".")}
        return bool(whole & source) or any(is_built_from(entry, each) for each in texts)

    own = [each.template for each in entries() if not (each.code or "").startswith("field_")]
    stale = [each for each in own if not is_there(skeleton(each))]
    assert not stale, "\n".join(stale)


def test_every_warning_has_an_entry():
    known = [skeleton(each.template) for each in entries()]
    warnings = [each.text for each in lacking() if each.kind == "warning" and each.is_sentence]
    unworded = [each for each in warnings if not any(is_built_from(e, skeleton(each)) for e in known)]
    assert not unworded, "\n".join(unworded)


def test_every_entry_is_recognised_and_its_wordings_use_only_its_gaps():
    for entry in entries():
        assert entry.chinese and len(set(entry.gaps)) == len(entry.gaps), entry
        assert set(GAP.findall(entry.chinese + entry.english)) <= set(entry.gaps), entry
        assert all(entry.literals[1:-1]), entry
        if entry.code:
            values = {gap: f"'v{at}'" for at, gap in enumerate(entry.gaps)}
            message = GAP.sub(lambda gap, values=values: values[gap[1]], entry.template)
            assert identify(message) == {"code": entry.code, "values": values}, entry


def test_every_label_is_a_control_of_the_console():
    assert [label for label in CONTROLS.values() if label not in CHINESE] == []


@pytest.mark.parametrize("name", ["date", "a'. Choose from 'b", "`header_row`", "{choices}", "The end. Next"])
def test_a_users_name_stays_as_it_is(name):
    message = str(unknown("column", name, ["zzz"], None))
    assert identify(message)["values"] == {"what": "column", "name": repr(name), "choices": "'zzz'"}
    with asking_in("zh"):
        assert said(message) == f"没有列 {name!r}。请从 'zzz' 中选择。"


def test_no_message_of_the_console_asks_for_a_flag_or_a_method_of_the_api():
    assert [
        each.code for each in entries() if re.search("=true|POST|PUT|DELETE", each.english + each.chinese)
    ] == []


def test_an_unquoted_name_is_not_taken_for_our_word():
    message = "This split goes against a direction: in this version higher score makes 'bad' less likely, and the rows at node 3 say the opposite. Choose another split, or train again with 'score' \"free\" in `params.monotone`."  # noqa: E501
    assert "score 越高" in reword(message, "zh")


def test_joined_and_nested_messages_name_the_pages_controls():
    message = (
        "Sheet 'Q1': Row 1 looks like data, so the columns are called column_1 and so on. "
        "If it is the header, give `header_row=1`."
    )
    with asking_in("en"):
        assert said(message).endswith("If it is the header, set “Header row” to 1.")
    with asking_in("zh"):
        assert said(message) == (
            "工作表 'Q1'：第 1 行像是数据，因此各列命名为 column_1 等。"
            f"若它是表头，请把“{CHINESE['Header row']}”设为 1。"
        )


@pytest.mark.parametrize("message", ["", "Nothing known. At all.", "' " * 4000 + "x", "A. " * 3000 + "B"])
def test_an_unknown_message_is_kept(message):
    assert identify(message) == {"code": None, "values": {}}
    assert reword(message, "zh") == message


def test_marshmallows_messages_have_codes_and_chinese():
    schema = Schema.from_dict(
        {
            "needed": fields.String(required=True),
            "whole": fields.Integer(),
            "share": fields.Float(validate=validate.Range(0, 1, min_inclusive=False)),
            "days": fields.Integer(validate=validate.Range(1, 9)),
            "note": fields.String(validate=validate.Length(max=1)),
            "kind": fields.String(validate=validate.OneOf(["a"])),
        }
    )
    with pytest.raises(ValidationError) as raised:
        schema().load({"whole": "x", "share": 0, "days": 0, "note": "xx", "kind": "b", "other": 1})
    problem = Problem.from_messages(raised.value.messages)
    errors = {each["field"]: each for each in problem.to_json()["errors"]}
    assert len(errors) == 7 and all(each["code"] for each in errors.values())
    assert errors["days"]["values"] == {"least": "1", "most": "9"}
    assert problem.to_json()["code"] == "field_required"
    with asking_in("zh"):
        assert "days: 须在 1 到 9 之间。" in refusal(problem)


@pytest.mark.parametrize(
    "content",
    [
        "1,2\n3,4\n5,6\n",
        "a,b\n1,2\n3\n4,5\n",
        "a,b\n1,2\n3,1,4,5\n4,5\n",
        "a,a,\n1,NA,x\n2,3,X\n3,4,y\n,,\n4,4,y\n",
        "d,n\n01/02/2020,$1\n03/04/2020,$2\n",
        "n,m\n" + "1,$2\n" * 30 + "oops,$3\n",
        "a;b\n1,234;2\n2,345;3\n",
        "",
    ],
)
def test_what_is_said_of_an_awkward_file_keeps_no_english(content, tmp_path):
    (path := tmp_path / "t.csv").write_text(content)
    try:
        messages = [each.message for each in read_table(path).warnings]
    except InputError as error:
        messages = [error.message]
    assert messages
    with asking_in("zh"):
        for text in map(said, messages):
            assert not re.search(r"[A-Za-z]{2} [a-z]{2}|`", text), text


def test_a_page_shows_a_refusal_in_its_language(visitor):
    upload = visitor.post(
        "/console/data",
        files={"file": ("t.csv", "a,b\n")},
        headers={"Accept-Language": "zh", "X-CSRF-Token": visitor.csrf_token()},
    )
    assert f"请把“{CHINESE['Header row']}”设为 0" in upload.text
