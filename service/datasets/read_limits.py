"""The limits on reading a file, as the settings have them."""

from whytree.core.table.options import ReadLimits
from whytree.service.processes.limits import Limits
from whytree.service.settings import Settings, variable_name

READING = Limits(
    seconds="max_reading_seconds",
    memory="max_reading_bytes",
    what="Reading the file",
    cure="Send fewer rows or columns, or save the table as CSV or Parquet",
)


def read_limits(settings: Settings, size_setting: str) -> ReadLimits:
    named = {"max_bytes": size_setting}
    named |= {each: each for each in ("max_columns", "max_cells", "max_cell_characters")}
    return ReadLimits(
        **{limit: getattr(settings, setting) for limit, setting in named.items()},
        settings={limit: variable_name(setting) for limit, setting in named.items()},
    )
