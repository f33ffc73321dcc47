"""Whatever the API does, a person can do in the console and on the command line.

A page serves a route if its code uses the function that the route calls. A command does if its code uses
that function, or a client's method that is seen to send the request.
"""

import importlib
import inspect
import re
import types
from contextlib import suppress
from pathlib import Path

import click
import httpx
import pytest

from whytree.service.app import API_PREFIX, create_app
from whytree.service.cli import main
from whytree.service.client import Client
from whytree.service.console import site
from whytree.service.settings import Settings

APP = create_app(Settings())
# Probes, metrics, the API's description, and other servers' protocols for asking the same predictions.
FOR_PROGRAMS = r"/(healthz|readyz|metrics|openapi\.json|docs/.*|v2(/.*)?|mlflow/.*)"
# What the console does through another function, which gives what its page needs.
SHOWN_THROUGH = {
    "GET /models/*/versions/*/tree": "explainer_of",
    "GET /models/*/versions/*/rules": "explainer_of",
    "GET /models/*/aliases/*": "alias_standings",
    "GET /models/*/aliases/*/history": "list_events",
    "GET /scorings": "newest_scorings",
    "GET /scorings/*": "newest_scorings",
    "POST /models/*/predict/batch": "decide_file",
}
# Reads whose answer a command gets through another route.
PRINTED_THROUGH = {
    "GET /decisions/*/notice": "POST /decisions/*/notice",
    "GET /decisions/*/notices/*": "POST /notices/print",
}
# For the client's methods that need more than a word for each argument.
ARGUMENTS = {
    "cancel": [[{"id": "x"}]],
    "queue": [["referred"], ["letters"]],
    "predict": [["x", {}]],
    "predict_csv": [["x", b"a"]],
    "upload": [[b"a"]],
    "add_outcomes": [["x", b"a"]],
    "import_version": [["x", b"{}"]],
    "issue_notices": [[[]]],
    "wait_for_scoring": [["x"]],
    "edit": [["x", 1, []]],
}


def name_of(method, rule):
    return f"{method} {re.sub(r'<[^>]+>', '*', rule.rule.removeprefix(API_PREFIX))}"


RULES = list(APP.url_map.iter_rules())
PAGES = [rule for rule in RULES if rule.endpoint.startswith("console.")]
ROUTES = {
    name_of(method, rule): APP.view_functions[rule.endpoint]
    for rule in RULES
    for method in rule.methods - {"HEAD", "OPTIONS"}
    if rule not in PAGES and not re.fullmatch(FOR_PROGRAMS, rule.rule)
}


def names_in(code):
    return set(code.co_names).union(*(names_in(each) for each in code.co_consts if inspect.iscode(each)))


def uses(starts, package):
    """The functions and classes that these use, and the names they mention, all through `package`."""
    found, mentioned, waiting = set(), set(), list(starts)
    while waiting:
        function = inspect.unwrap(waiting.pop())
        if inspect.isclass(function):
            waiting += filter(inspect.isfunction, vars(function).values())
            continue
        mentioned |= (names := names_in(function.__code__))
        spaces = [function.__globals__]
        spaces += [vars(importlib.import_module(name)) for name in names if name.startswith("whytree.")]
        modules = [space[name] for space in spaces for name in names & space.keys()]
        spaces += [vars(each) for each in modules if isinstance(each, types.ModuleType)]
        for each in (space[name] for space in spaces for name in names & space.keys()):
            if (inspect.isfunction(each) or inspect.isclass(each)) and each not in found:
                found.add(each)
                if each.__module__.startswith(package) and Path(inspect.getfile(each)).is_file():
                    waiting.append(each)
    return found, mentioned


def logic_of(view):
    """What it calls that asks who is calling."""

    def asks(each):
        return each.__module__.startswith("whytree.") and re.search(
            r"\b(Caller|Search)\b",
            str(getattr(each.__init__ if inspect.isclass(each) else each, "__annotations__", "")),
        )

    found, _ = uses([view], inspect.unwrap(view).__module__)
    return {each for each in found if asks(each) and each.__name__ not in ("current_caller", "Search")}


def commands(group):
    for each in group.commands.values():
        yield from commands(each) if isinstance(each, click.Group) else [each.callback]


def routes_asked_by(methods):
    asked, urls = set(), APP.url_map.bind("")

    def note(_transport, request):
        asked.add(name_of(request.method, urls.match(request.url.path, request.method, return_rule=True)[0]))
        raise InterruptedError

    with pytest.MonkeyPatch.context() as patch, Client("http://127.0.0.1", "key", use_proxy=False) as client:
        patch.setattr(httpx.HTTPTransport, "handle_request", note)  # So nothing is sent.
        for name in methods:
            method = getattr(client, name)
            needed = [
                each
                for each in inspect.signature(method).parameters.values()
                if each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            ]
            named = {each.name: 1 for each in needed if each.kind is each.KEYWORD_ONLY}
            for arguments in ARGUMENTS.get(name, [["x"] * (len(needed) - len(named))]):
                with suppress(Exception):  # A call that sends nothing serves no route.
                    list(method(*arguments, **named))
    return asked


def test_every_route_has_a_control_in_the_console():
    used, _ = uses([APP.view_functions[rule.endpoint] for rule in PAGES], "whytree.service.console")
    lacking = {
        route: sorted(each.__name__ for each in logic)
        for route, view in ROUTES.items()
        if not (logic := logic_of(view)) & used
    }
    assert lacking.keys() == SHOWN_THROUGH.keys(), lacking
    assert set(SHOWN_THROUGH.values()) <= {each.__name__ for each in used}


def test_a_template_leads_to_every_form():
    folder = Path(inspect.getfile(site)).parent
    written = "".join(file.read_text(encoding="utf-8") for file in folder.rglob("*.html"))

    def is_led_to(rule):
        by_name = rf"""\.{rule.endpoint.rpartition(".")[2]}["']"""
        ending = re.sub(r"(/<[^>]+>)+$", "", rule.rule).rpartition("/")[2]
        return re.search(rf"{by_name}|/{re.escape(ending)}\b", written)

    forms = [rule for rule in PAGES if "POST" in rule.methods]
    assert [rule.rule for rule in forms if not is_led_to(rule)] == ["/console/sign-in"]  # The guard does.


def test_every_route_has_a_command():
    used, mentioned = uses(commands(main), "whytree.service.cli")
    source = "".join(file.read_text() for file in Path(inspect.getfile(main.callback)).parent.glob("*.py"))
    asked = routes_asked_by(
        name for name in mentioned if re.search(rf"\bclient\.{re.escape(name)}\(", source)
    )
    lacking = {route for route, view in ROUTES.items() if route not in asked and not logic_of(view) & used}
    assert lacking == PRINTED_THROUGH.keys()
    assert all(route.startswith("GET ") for route in PRINTED_THROUGH)
    assert set(PRINTED_THROUGH.values()) <= asked
