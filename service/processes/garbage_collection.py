"""How often whytree's own processes look for garbage. A program that imports it keeps its setting."""

import gc

# Imports, the compiler and a parsed batch each make thousands of objects, hardly any of them garbage.
_OBJECTS_PER_COLLECTION = 20_000


def collect_less_often() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
