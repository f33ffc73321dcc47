"""The web console. Its pages call the same functions as the API does."""
