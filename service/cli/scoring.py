"""A file's rows, each answered just as a request would be."""

from typing import IO

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.predictions.file_rows import FileRows
from whytree.service.predictions.scored_csv import ScoreWriter


def write_scores(
    model: Model, rows: FileRows, output: IO[str], *, explain: bool, lang: str
) -> list[tuple[int, str]]:
    """Returns the number and the error of each row that got no answer."""
    explainer, level = Explainer(model), "standard" if explain else "none"
    writer = ScoreWriter(output, list(rows.texts), model, explain=explain)
    errors = []
    for row, cells in enumerate(rows.own_cells()):
        try:
            result = explainer.answer(rows[row]["features"], explain=level, lang=lang)
        except InputError as error:
            errors.append((row + 1, error.message))
            result = {"error": {"detail": error.message}}
        writer.write(cells, result)
    return errors
