"""Which version an alias points at, and what may move it."""
