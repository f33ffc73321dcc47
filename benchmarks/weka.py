"""Times Weka's J48, from Debian's `weka` package."""

import re
import subprocess
import tempfile
from pathlib import Path

from whytree.core.table.table import Table

JAR = Path("/usr/share/java/weka.jar")


def j48_seconds(table: Table, repeats: int) -> float:
    """The least building time that J48 itself reports. The target is the last column."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        _write_arff(table, path)
        command = ["java", "-Xmx8g", "-cp", str(JAR), "weka.classifiers.trees.J48", "-t", str(path), "-no-cv"]
        reports = [subprocess.check_output(command, text=True) for _ in range(repeats)]
    return min(float(re.findall(r"Time taken to build model: ([\d.]+)", each)[0]) for each in reports)


def _write_arff(table: Table, path: Path) -> None:
    """Columns and categories go by number, so nothing needs quoting."""
    lines, columns = ["@relation table"], []
    for index, column in enumerate(table.columns):
        codes = "{" + ",".join(map(str, range(len(column.categories)))) + "}"
        lines.append(f"@attribute x{index} {codes if column.categories else 'numeric'}")
        cells = zip(column.values.tolist(), column.is_missing().tolist(), strict=True)
        columns.append(["?" if is_missing else repr(value) for value, is_missing in cells])
    path.write_text("\n".join([*lines, "@data", *map(",".join, zip(*columns, strict=True))]))
