"""The service that the present request runs in."""

from flask import current_app

from whytree.service.context import Service


def current_service() -> Service:
    return current_app.extensions["whytree"]
