"""Says a warning or a refusal in the reader's language, naming the page's controls and not the API's fields."""

import re

from whytree.service.base.messages import reword
from whytree.service.console.language import CHINESE, current_language

# The label of the control that sets each field. Its Chinese is the control's own, in zh.po.
CONTROLS: dict[str, str] = {}
_FIELD = re.compile(r"`(?:params\.)?([a-z_.]+)(?:=([^`]*))?`")


def said(message: str | None) -> str:
    return reword(message or "", current_language(), _name_controls)


def _name_controls(text: str) -> str:
    return _FIELD.sub(_control, text)


def _control(found: re.Match[str]) -> str:
    field, value = found.groups()
    if field not in CONTROLS:
        return found[0]
    label = CONTROLS[field]
    shown = f"“{CHINESE.get(label, label) if current_language() == 'zh' else label}”"
    return shown if value is None else f"{shown} = {value}"
