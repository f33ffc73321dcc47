"""The message catalogues: each TOML file in this folder is one language, named by its code."""

import tomllib
from importlib.resources import files
from typing import Any

from whytree.core.problems import unknown

Catalogue = dict[str, dict[str, Any]]

CATALOGUES: dict[str, Catalogue] = {
    file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name)
    if file.name.endswith(".toml")
}


def catalogue_for(lang: str) -> Catalogue:
    if lang not in CATALOGUES:
        raise unknown("language", lang, CATALOGUES, "lang")
    return CATALOGUES[lang]
