"""A notice's content through the built-in templates, or the operator's."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, TemplateSyntaxError, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

from whytree.service.base.errors import conflict
from whytree.service.settings import variable_name

_BUILT_IN = Path(__file__).with_name("templates")
_TEMPLATES = {"html": "notice.html.jinja", "text": "notice.txt.jinja"}
_SETTING = variable_name("notice_templates")


def render(content: dict[str, Any], form: str, folder: str) -> str:
    """`form` is html or text. A template that `folder` lacks is the built-in one."""
    own = Path(folder).expanduser() if folder else _BUILT_IN
    name = _TEMPLATES[form]
    try:
        if not any((own / each).is_file() for each in _TEMPLATES.values()):
            raise FileNotFoundError(f"the folder holds neither {' nor '.join(_TEMPLATES.values())}")
        source = own if (own / name).is_file() else _BUILT_IN
        text = _environment(source).get_template(name).render(content)
        if not text.strip() or b"\0" in text.encode():
            raise ValueError("it gives an empty notice, or one with a NUL character")
    except Exception as error:  # A template is a program, and can fail in any way.
        if not folder:
            raise
        line = f" at line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
        raise conflict(
            f"The template {name} cannot be used{line}: {str(error).rstrip('.')}. "
            f"Mend it in the folder that {_SETTING} names, or unset that variable."
        ) from error
    return text


@cache
def _environment(folder: Path) -> ImmutableSandboxedEnvironment:
    """Jinja reads a template again when its file changes."""
    return ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(folder),
        autoescape=select_autoescape(disabled_extensions=("txt.jinja", "txt"), default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
