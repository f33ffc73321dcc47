"""What the service announces, and its way to the operator's webhook."""
