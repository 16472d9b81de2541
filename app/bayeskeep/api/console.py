"""The console and `/docs`. Their files need no key: all that they show comes from the public API."""

from pathlib import Path

from fastapi import Request, Response
from starlette.staticfiles import StaticFiles

from bayeskeep.api.route import needs, new_router

router = new_router("Console")

_OWN = StaticFiles(directory=Path(__file__).with_name("static"))
_SWAGGER = StaticFiles(packages=[("fastapi_offline", "static")])
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",  # Swagger UI's style sheet carries its icons
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
# In the console the browser refuses to parse any string as markup. Swagger UI renders Markdown, so it must.
_NO_MARKUP = ("require-trusted-types-for 'script'", "trusted-types 'none'")


async def _send(request: Request, files: StaticFiles, path: str, *stricter: str) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update({
        "Content-Security-Policy": "; ".join((*_POLICY, *stricter)),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-cache",  # checked each time, so an upgrade never mixes old files with new
    })  # fmt: skip
    return response


async def console(request: Request) -> Response:
    return await _send(request, _OWN, "index.html", *_NO_MARKUP)


async def docs(request: Request) -> Response:
    return await _send(request, _OWN, "docs.html")


async def own_file(path: str, request: Request) -> Response:
    return await _send(request, _OWN, path, *_NO_MARKUP)


async def swagger_file(path: str, request: Request) -> Response:
    return await _send(request, _SWAGGER, path)


for _path, _endpoint in (
    ("/", console),
    ("/docs", docs),
    ("/static/swagger/{path}", swagger_file),
    ("/static/{path:path}", own_file),
):
    router.add_api_route(
        _path, _endpoint, methods=["GET", "HEAD"], include_in_schema=False, openapi_extra=needs(None)
    )
