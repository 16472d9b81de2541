"""HTTP clients for a Bayeskeep server. They load none of the numeric stack."""

from bayeskeep.client.asynchronous import AsyncClient
from bayeskeep.client.blocking import Client

__all__ = ["AsyncClient", "Client"]
