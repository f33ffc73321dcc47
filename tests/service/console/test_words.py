import re
from pathlib import Path

from babel.messages.extract import extract_from_dir

from whytree.service.console import language

FOLDER = Path(language.__file__).parent


def english():
    methods = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
    # By default a template that cannot be parsed is passed over, and so is a folder named with `_`.
    options = {"**.html": {"silent": "false"}}
    for _, _, texts, _, _ in extract_from_dir(FOLDER, methods, options, directory_filter=lambda _: True):
        yield from texts if isinstance(texts, tuple) else [texts]


def test_every_text_has_its_chinese_with_the_same_gaps_and_none_is_left_over():
    assert set(english()) ^ set(language.CHINESE) == set()
    for text, chinese in language.CHINESE.items():
        assert chinese, text
        assert set(re.findall(r"%\(\w+\)", text)) == set(re.findall(r"%\(\w+\)", chinese)), text


def test_no_text_is_translated_twice():
    # Babel would keep one of the two, and say nothing. The header is an entry too.
    entries = re.findall(r"^msgid ", (FOLDER / "zh.po").read_text(encoding="utf-8"), re.MULTILINE)
    assert len(entries) == len(language.CHINESE) + 1


def test_no_template_keeps_the_language_of_its_first_reader():
    """Jinja runs the top of an imported template once, unless it is imported with the context."""
    templates = FOLDER / "templates"
    for page in templates.rglob("*.html"):
        for name in re.findall(r'{% import "([^"]+)" as \w+ %}', page.read_text()):
            top = re.sub(r"{%-? macro.*?endmacro -?%}", "", (templates / name).read_text(), flags=re.DOTALL)
            assert not re.search(r"\b_\(", top), (page.name, name)
