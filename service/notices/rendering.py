"""A notice's content through the built-in templates, or the operator's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    Template,
    TemplateSyntaxError,
    nodes,
    select_autoescape,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from whytree.service.base.errors import conflict
from whytree.service.settings import variable_name

_BUILT_IN = Path(__file__).with_name("templates")
_TEMPLATES = {
    "general": {"html": "notice.html.jinja", "text": "notice.txt.jinja"},
    "us": {"html": "notice_us.html.jinja", "text": "notice_us.txt.jinja"},
}
_NAMES = [name for forms in _TEMPLATES.values() for name in forms.values()]
_SETTING = variable_name("notice_templates")


def render(content: dict[str, Any], form: str, folder: str, template: str = "general") -> str:
    """`form` is html or text. A template that `folder` lacks is the built-in one."""
    name = _TEMPLATES[template][form]
    with _blaming(name, folder):
        text = _environment(_source(name, folder)).get_template(name).render(content)
        if not text.strip() or b"\0" in text.encode():
            raise ValueError("it gives an empty notice, or one with a NUL character")
    return text


def fields_of_template(folder: str, template: str) -> dict[str, bool]:
    """The fields that the operator's templates name. One is required unless a template tests for it."""
    wanted: dict[str, bool] = {}
    for name in _TEMPLATES[template].values():
        with _blaming(name, folder):
            if (source := _source(name, folder)) != _BUILT_IN:
                for field, required in _fields_in(_environment(source).get_template(name)).items():
                    wanted[field] = required or wanted.get(field, False)
    return wanted


@lru_cache(maxsize=16)
def _fields_in(template: Template) -> dict[str, bool]:
    tree = template.environment.parse(Path(template.filename or "").read_text(encoding="utf-8"))
    tests: list[nodes.Node] = [each.test for each in tree.find_all(nodes.If)]
    tests += [each.test for each in tree.find_all(nodes.CondExpr)]
    tests += [each.left for each in tree.find_all(nodes.Or)]
    tests += [each for each in tree.find_all(nodes.Filter) if each.name in ("default", "d")]
    optional = {name for test in tests for name in _named_in(test)}
    return {name: name not in optional for name in _named_in(tree)}


def _named_in(node: nodes.Node) -> Iterator[str]:
    if isinstance(node, nodes.Getattr | nodes.Getitem) and getattr(node.node, "name", None) == "fields":
        name = node.attr if isinstance(node, nodes.Getattr) else getattr(node.arg, "value", None)
        if isinstance(name, str) and not hasattr(dict, name):
            yield name
    for child in node.iter_child_nodes():
        yield from _named_in(child)


def _source(name: str, folder: str) -> Path:
    own = Path(folder).expanduser() if folder else _BUILT_IN
    if not any((own / each).is_file() for each in _NAMES):
        raise FileNotFoundError(f"the folder holds none of {', '.join(_NAMES)}")
    return own if (own / name).is_file() else _BUILT_IN


@contextmanager
def _blaming(name: str, folder: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A template is a program, and can fail in any way.
        if not folder:
            raise
        line = f" at line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
        raise conflict(
            f"The template {name} cannot be used{line}: {str(error).rstrip('.')}. "
            f"Mend it in the folder that {_SETTING} names, or unset that variable."
        ) from error


@cache
def _environment(folder: Path) -> ImmutableSandboxedEnvironment:
    """Jinja reads a template again when its file changes."""
    return ImmutableSandboxedEnvironment(
        loader=ChoiceLoader(
            [PrefixLoader({"built-in": FileSystemLoader(_BUILT_IN)}), FileSystemLoader(folder)]
        ),
        autoescape=select_autoescape(disabled_extensions=("txt.jinja", "txt"), default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
