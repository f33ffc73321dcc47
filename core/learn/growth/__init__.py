"""The compiled half of the grower. `whytree.core.learn.grower` steers it."""
