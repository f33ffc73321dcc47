"""What a letter says of a decision, where that differs from an answer of the API."""
