"""The HTTP service. Any ASGI server can run it: `uvicorn --factory bayeskeep.api:create_app`."""

from bayeskeep.api.app import create_app

__all__ = ["create_app"]
