"""A program written against a release keeps working."""

import click
import pytest

from tests.releases.openapi import api_losses
from tests.releases.release import RELEASES, read
from tests.releases.signatures import of_command, of_function, signature_losses, signatures
from whytree.service.app import create_app
from whytree.service.settings import Settings

every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def test_a_release_is_on_record():
    assert RELEASES


@every_release
def test_the_api_has_lost_nothing(release, tmp_path):
    today = create_app(Settings(home=tmp_path)).test_client().get("/openapi.json").json
    assert api_losses(read(release, "openapi"), today) == []


@every_release
def test_the_commands_and_classes_have_lost_nothing(release):
    assert signature_losses(read(release, "signatures"), signatures()) == []


def document(sent=None, received=None, options=({"in": "query", "name": "lang"},), method="post"):
    def body(name):
        return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}}

    operation = {"parameters": options, "requestBody": body("Sent"), "responses": {"200": body("Received")}}
    schemas = {"Sent": sent or fields(), "Received": received or fields()}
    return {"paths": {"/x": {method: operation}}, "components": {"schemas": schemas}}


def fields(**changes):
    field = {"type": "string", "enum": ["a", "b"], "default": "a", "maxLength": 5} | changes
    return {"properties": {"kind": {"type": "array", "items": field}}}


@pytest.mark.parametrize(
    ("changes", "loss"),
    [
        ({"method": "put"}, "is gone"),
        ({"options": []}, "query lang is gone"),
        ({"options": [{"in": "query", "name": "lang", "required": True}]}, "query lang is newly required"),
        ({"sent": {"properties": {}}}, "body.kind is gone"),
        ({"sent": fields() | {"required": ["more"]}}, "body.more is newly required"),
        ({"sent": fields(enum=["a"])}, "body.kind[] lost 'b'"),
        ({"sent": fields(default="b")}, "body.kind[] has another default"),
        ({"sent": fields(maxLength=4)}, "body.kind[] has a tighter maxLength"),
        ({"received": {"properties": {}}}, "200.kind is gone"),
        ({"received": fields(type=["string", "null"])}, "200.kind[] has another type"),
        ({"sent": fields(type=["string", "null"], enum=["a", "b", "c"], maxLength=9)}, None),
        ({"received": fields() | {"required": ["kind"]}}, None),
    ],
)
def test_each_kind_of_loss_to_the_api_is_noticed(changes, loss):
    assert api_losses(document(), document(**changes)) == ([f"POST /x {loss}"] if loss else [])


@pytest.mark.parametrize(
    ("function", "loss"),
    [
        (lambda a: 0, "b is gone"),
        (lambda a, b=2: 0, "b has another default"),
        (lambda a, *, b=1: 0, "b has another position"),
        (lambda a, b=1, *, c: 0, "c is newly required"),
        (lambda a=0, b=1, c=2: 0, None),
    ],
)
def test_each_kind_of_loss_to_a_function_is_noticed(function, loss):
    losses = signature_losses({"f": of_function(lambda a, b=1: 0)}, {"f": of_function(function)})
    assert losses == ([f"f: {loss}"] if loss else [])


def test_a_lost_flag_or_choice_is_noticed():
    def command(names, choices):
        option = click.Option(names, type=click.Choice(choices))
        return dict(of_command(click.Command("c", params=[option]), "c"))

    losses = signature_losses(command(["-l", "--lang"], ["en", "zh"]), command(["--lang"], ["en"]))
    assert losses == ["c: -l is gone", "c: --lang has fewer choices"]
