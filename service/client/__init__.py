"""A client for the HTTP API. Importing it loads neither the service nor the engine."""

from whytree.service.client.calls import Client
from whytree.service.client.errors import ServiceError

__all__ = ["Client", "ServiceError"]
