"""Words in a column: which of them mean "missing", and which are one word in two cases."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import Caveat, listing
from whytree.core.table.reading.distinct import Distinct, as_numpy, matches
from whytree.core.table.table import Array

# Among words only these count, and only in this case: `None`, `-` and `unknown` are answers there.
_AMONG_WORDS = ("?", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
_AMONG_VALUES = (
    *(marker.lower() for marker in _AMONG_WORDS),
    *("none", "nil", "nat", "n.a.", "n.a", "n.d.", "k.a.", "(null)", "missing", "unknown", "#null!"),
    *("-", "--", "---", "–", "—", ".", "..", "？", "无", "空", "缺失", "未知"),
)
# What a spreadsheet saves for a formula that failed, in English, German, French and Spanish.
_ERRORS = (
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#ERROR!", "#WERT!", "#BEZUG!"),
    *("#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!", "#¿NOMBRE?"),
    *(f"Err:{number}" for number in range(501, 541)),  # LibreOffice
)


def markers_among_values(column: Distinct, given: Sequence[str] | None) -> Array:
    """The texts that mean "missing" in a column of numbers or dates."""
    if given is not None:
        return _among(column.texts, [*map(str.strip, given), *_ERRORS]) & ~column.blank
    return _among(pc.utf8_lower(column.texts), [*_AMONG_VALUES, *map(str.lower, _ERRORS)])


def markers_among_words(column: Distinct, given: Sequence[str] | None, known: Collection[str] = ()) -> Array:
    if given is not None:
        return _among(column.texts, [marker.strip() for marker in given]) & ~column.blank
    return _among(column.texts, [marker for marker in (*_AMONG_WORDS, *_ERRORS) if marker not in known])


def na_as_code(column: Distinct) -> list[Caveat]:
    """A warning if `NA` stands among codes like it, where it is Namibia or North America."""
    na = _among(column.texts, ["NA"])
    if not na.any():
        return []
    others = column.texts.filter(~markers_among_words(column, None) & ~column.blank)
    if not (matches(others, "^[A-Z]{2,5}$").all() and matches(others, "^(?:[A-Z]{2}|EMEA|APAC)$").any()):
        return []
    message = f"{column.first(na)}, which was kept as a code like the others. If it is not, give `missing`."
    return [column.caveat("marker_kept", message)]


def missing_caveats(column: Distinct, markers: Array) -> list[Caveat]:
    if not markers.any():
        return []
    if (errors := markers & _among(column.texts, _ERRORS)).any():
        message = (
            f"cells that hold a spreadsheet's error were read as missing, {column.rows(errors):,} in all: "
            f"{column.first(errors)}. Mend them and save the file again."
        )
        return [column.caveat("error_cells", message), *missing_caveats(column, markers & ~errors)]
    rows = column.rows(markers)
    message = (
        f"{listing(column.texts.filter(markers).to_pylist())} was read as missing in {rows:,} "
        f"{'row' if rows == 1 else 'rows'}: {column.first(markers)}. Give `missing` to choose the markers."
    )
    return [column.caveat("missing_markers", message)]


def words_of(column: Distinct, markers: Array) -> list[str | None]:
    return list(pc.if_else(markers | column.blank, None, column.texts).to_pylist())


def commonest_spellings(column: Distinct, words: Sequence[str | None]) -> list[str]:
    """One spelling for each word, whatever its case."""
    chosen: dict[str, str] = {}
    for index in np.argsort(-column.counts, kind="stable").tolist():
        if (word := words[index]) is not None:
            chosen.setdefault(word.lower(), word)
    return list(chosen.values())


def respelled(
    column: Distinct, words: Sequence[str | None], spellings: Collection[str], cure: str = ""
) -> tuple[list[str | None], list[Caveat]]:
    """Each word as the one among `spellings` that differs from it in case alone, if there is just one."""
    by_lower: dict[str, str | None] = {}
    for spelling in spellings:
        by_lower[spelling.lower()] = None if spelling.lower() in by_lower else spelling
    merged = [word and (by_lower.get(word.lower()) or word) for word in words]
    changed = np.array([new != old for new, old in zip(merged, words, strict=True)], bool)
    if not changed.any():
        return merged, []
    example = merged[column.codes[np.argmax(changed[column.codes])]]
    message = (
        f"spellings that differ only in case were merged: {column.first(changed)}, read as {example!r:.80}."
    )
    return merged, [column.caveat("case_merged", message + cure)]


def _among(texts: pa.Array, choices: Sequence[str]) -> Array:
    return as_numpy(pc.is_in(texts, pa.array(choices, texts.type)))
