"""The command line and the public Python classes, as `{callable: {parameter: facts}}`."""

import inspect

import click

from whytree.core import estimators
from whytree.service import client
from whytree.service.cli import main


def signatures():
    found = dict(of_command(main, "whytree"))
    for module in (estimators, client):
        for name, value in vars(module).items():
            if inspect.isclass(value) and value.__module__.startswith(module.__name__):
                found.update(_of_class(value, f"{module.__name__}.{name}"))
    return found


def signature_losses(old, new):
    losses = [f"{name} is gone" for name in old if name not in new]
    for name in filter(new.__contains__, old):
        losses += [f"{name}: {each} is gone" for each in old[name] if each not in new[name]]
        for parameter, now in new[name].items():
            before = old[name].get(parameter, {})
            if now.get("required") and not before.get("required"):
                losses.append(f"{name}: {parameter} is newly required")
            for fact in before.keys() - {"required", "choices"}:
                if now.get(fact) != before[fact]:
                    losses.append(f"{name}: {parameter} has another {fact}")
            if before and "choices" in now and not {*before.get("choices", [None])} <= {*now["choices"]}:
                losses.append(f"{name}: {parameter} has fewer choices")
    return losses


def of_command(command, name):
    parameters = {}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        facts = {"required": each.required, "count": each.nargs}
        if isinstance(each.default, str | int | float):
            facts["default"] = each.default
        if isinstance(each.type, click.Choice):
            facts["choices"] = list(each.type.choices)
        if each in arguments:
            parameters[f"argument {arguments.index(each) + 1}"] = facts
        else:
            facts |= {"form": "flag" if each.is_flag else "value"} | (
                {"repeats": True} if each.multiple else {}
            )
            parameters |= dict.fromkeys(each.opts + each.secondary_opts, facts)
    yield name, parameters
    for word, inner in getattr(command, "commands", {}).items():
        yield from of_command(inner, f"{name} {word}")


def of_function(function):
    parameters = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            parameters["*" if each.kind is each.VAR_POSITIONAL else "**"] = {}
            continue
        facts = parameters[each.name] = {"required": each.default is each.empty}
        if each.default is None or isinstance(each.default, str | int | float | tuple):
            facts["default"] = repr(each.default)
        if each.kind is not each.KEYWORD_ONLY:
            facts["position"] = position
    return parameters


def _of_class(cls, prefix):
    """Its own members. Those that scikit-learn supplies are not ours to promise."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        function = member.fget if isinstance(member, property) else member
        is_public = name in ("__init__", "__enter__") or not name.startswith("_")
        if is_public and inspect.isfunction(function) and function.__module__.startswith("whytree."):
            yield f"{prefix}.{name}", of_function(function)
