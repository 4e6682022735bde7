"""The page that a sign-in link opens."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

_STATIC = Path(__file__).with_name("static")
_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'", "Referrer-Policy": "no-referrer"}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(_STATIC / "index.html", headers=_HEADERS)


@router.get("/sign-in.js")
async def script() -> FileResponse:
    return FileResponse(_STATIC / "sign-in.js", headers=_HEADERS)
