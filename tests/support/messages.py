"""The templates of the source's warnings and refusals.

`python -m tests.support.messages [--parts] [PATH ...]` prints, as entries to fill in, those under the paths
that the catalogue lacks. `--parts` adds the phrases beside them, which may fill their gaps.
"""

import ast
import json
import re
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from whytree.service.base.messages import entries
from whytree.service.base.messages.matching import GAP

ROOT = Path(__file__).parents[2]
_REFUSING = re.compile(r"Error|Problem|conflict|not_found|fault|refus|unknown|over_limit")
_TELLING = 16  # Fewer characters than these could stand in any message.
_WRAPPERS = {"len", "listing", "format_number", "str", "repr", "int", "float", "sorted", "self", "join"}


class Template(NamedTuple):
    path: str
    line: int
    text: str
    kind: str  # "warning", "refusal" or "other", by what its function makes.

    @property
    def is_sentence(self):
        return bool(re.search(r"[\w}`)'\"%][.?](\{\w+\})*$", self.text)) and " " in self.text.strip()


def skeleton(template):
    """What stays the same when a gap is renamed."""
    return GAP.sub("{}", template).strip()


@cache
def templates():
    found = []
    for path in sorted([*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py")]):
        for line, text, kind in _strings(ast.parse(path.read_text()), "other"):
            found.append(Template(str(path.relative_to(ROOT)), line, text.strip(), kind))
    return found


def lacking():
    known = {skeleton(each.template) for each in entries()}
    return [each for each in templates() if skeleton(each.text) not in known]


def is_built_from(entry, source):
    """Of two skeletons: the entry is the source with gaps filled, or one is a long stretch of the other."""
    shorter, longer = sorted((entry, source), key=len)
    if shorter in longer:
        return len(shorter) >= _TELLING and len(shorter) * 3 >= len(entry)
    literals = source.replace("{} {}", "{}").split("{}")
    return (
        sum(map(len, literals)) >= _TELLING
        and all(each in entry for each in literals)
        and bool(re.fullmatch(".*".join(map(re.escape, literals)), entry))
    )


def _called(node):
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def _strings(node, kind):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if _called(node) in ("_", "about", "info", "warning", "exception", "ValueError", "TypeError"):
        return
    if isinstance(node, ast.FunctionDef):
        calls = " ".join(_called(each) for each in ast.walk(node))
        kind = "warning" if re.search("(?i)caveat", calls) else "refusal" if _REFUSING.search(calls) else kind
    elif isinstance(node, ast.Raise):
        kind = "refusal"
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value, kind
    elif isinstance(node, ast.JoinedStr):
        yield node.lineno, _template(node), kind
        for each in node.values:
            if isinstance(each, ast.FormattedValue):
                yield from _strings(each.value, kind)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _strings(child, kind)


def _template(node):
    text, taken = "", []
    for part in node.values:
        if isinstance(part, ast.Constant):
            text += part.value
        elif not (
            text.endswith("}") and taken and text.endswith(f"{{{taken[-1]}}}")
        ):  # Two gaps read as one.
            taken.append(_gap_name(part.value, taken))
            text += f"{{{taken[-1]}}}"
    return text


def _gap_name(value, taken):
    source = re.sub(r"'[^']*[^\w'][^']*'|''", "", ast.unparse(value))
    path = next(
        (each for each in re.findall(r"[A-Za-z_][\w.]*", source) if each.strip(".") not in _WRAPPERS), ""
    )
    name = "count" if source.startswith("len(") else path.rpartition(".")[2].strip("_").lower() or "value"
    return next(each for each in (name, *(f"{name}{n}" for n in range(2, 99))) if each not in taken)


if __name__ == "__main__":
    paths = tuple(each for each in sys.argv[1:] if each != "--parts") or ("",)
    seen, known = set(), [skeleton(each.template) for each in entries() if each.code]
    for each in lacking():
        is_part = "--parts" in sys.argv and each.kind != "other" and re.search(r"[a-z}] [a-z{]", each.text)
        if each.is_sentence and any(is_built_from(entry, skeleton(each.text)) for entry in known):
            continue
        if each.path.startswith(paths) and (each.is_sentence or is_part) and skeleton(each.text) not in seen:
            seen.add(skeleton(each.text))
            code = 'msgctxt ""\n' if each.is_sentence else ""
            text = json.dumps(each.text, ensure_ascii=False)
            print(f'# {each.path}:{each.line} {each.kind}\n{code}msgid {text}\nmsgstr ""\n')
