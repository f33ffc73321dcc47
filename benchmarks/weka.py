"""Times Weka's J48, from Debian's `weka` package."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from whytree.core.table.table import Table

JAR = Path("/usr/share/java/weka.jar")
UNPRUNED = ("-U", "-M", "1")


class Report(NamedTuple):
    seconds: float  # of building alone, as J48 itself reports it
    leaves: int
    accuracy: float


def is_installed() -> bool:
    return JAR.exists() and shutil.which("java") is not None


def j48(train: Table, test: Table, options: Sequence[str] = (), limit: float | None = None) -> Report:
    """The target is the last column, and both tables list the same categories. Past `limit` seconds, which
    include reading the files, it raises `subprocess.TimeoutExpired`."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["java", "-Xmx8g", "-Xss64m", "-cp", str(JAR), "weka.classifiers.trees.J48", *options]
        for flag, table in (("-t", train), ("-T", test)):
            path = Path(folder, f"{len(command)}.arff")
            _write_arff(table, path)
            command += [flag, str(path)]
        output = subprocess.check_output(command, text=True, timeout=limit)
    seconds, leaves, percent = (
        float(re.findall(pattern + r"\s*([\d.]+)", output)[-1])
        for pattern in (
            "Time taken to build model:",
            r"Number of Leaves\s*:",
            r"Correctly Classified Instances\s+\d+\s",
        )
    )
    return Report(seconds, int(leaves), percent / 100)


def _write_arff(table: Table, path: Path) -> None:
    """Columns and categories go by number, so nothing needs quoting."""
    lines, cells = ["@relation table"], {}
    for index, column in enumerate(table.columns):
        codes = "{" + ",".join(map(str, range(len(column.categories)))) + "}"
        lines.append(f"@attribute x{index} {codes if column.categories else 'numeric'}")
        texts = pa.array(np.ascontiguousarray(column.values), mask=column.is_missing()).cast(pa.string())
        cells[f"x{index}"] = texts.fill_null("?")
    with path.open("wb") as file:
        file.write("\n".join([*lines, "@data\n"]).encode())
        plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.table(cells), file, plain)
