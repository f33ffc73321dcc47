"""The page of one version."""
