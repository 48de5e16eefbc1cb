"""The scoring endpoint: one model, behind a JSON API."""

from eyecatch.web.endpoint.app import create_app, serve

__all__ = ["create_app", "serve"]
