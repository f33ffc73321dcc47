"""The database and the dataset store."""
