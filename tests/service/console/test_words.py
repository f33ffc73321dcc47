import ast
import re
import tomllib
from pathlib import Path

from jinja2 import Environment

from whytree.service.console import language

FOLDER = Path(language.__file__).parent


def english():
    jinja = Environment(extensions=["jinja2.ext.i18n"])
    for file in FOLDER.rglob("*.html"):
        for _, _, texts in jinja.extract_translations(file.read_text(encoding="utf-8")):
            yield from filter(None, texts if isinstance(texts, tuple) else [texts])
    for file in FOLDER.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "_":
                yield node.args[0].value


def test_every_text_has_its_chinese_with_the_same_gaps_and_none_is_left_over():
    assert set(english()) ^ set(language.CHINESE) == set()
    for text, chinese in language.CHINESE.items():
        assert set(re.findall(r"%\(\w+\)", text)) == set(re.findall(r"%\(\w+\)", chinese)), text


def test_no_text_is_translated_twice():
    seen = set()
    for file in (FOLDER / "zh").iterdir():
        texts = set(tomllib.loads(file.read_text(encoding="utf-8")))
        assert not texts & seen, file.name
        seen |= texts
