"""The REST routes of the Open Inference Protocol, which KServe, Triton and MLServer clients speak."""

from bayeskeep.api.inference.routes import router

__all__ = ["router"]
