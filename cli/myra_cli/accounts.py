"""`myra-voice tenants`, `users` and `tokens`: the admin routes, from a shell."""

import asyncio
import json
from typing import Annotated, Any, Literal
from uuid import UUID

import typer

from myra_cli.output import one_line, out
from myra_cli.remote import DEFAULT_URL, DataDir, Token, Url, connect

Role = Literal["platform_admin", "tenant_admin", "member", "viewer"]
InTenant = Annotated[UUID | None, typer.Option("--tenant", help="Default: your own.")]
OfUser = Annotated[UUID | None, typer.Option("--user", help="Default: yourself.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the gateway's answer as it is.")]
Voice = Annotated[bool | None, typer.Option("--voice/--no-voice", help="Spoken conversations.")]
Dictation = Annotated[bool | None, typer.Option("--dictation/--no-dictation")]

tenants = typer.Typer(help="Create, list, change and disable tenants.", no_args_is_help=True)
users = typer.Typer(help="Create, list, disable and delete users.", no_args_is_help=True)
tokens = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)


def _options(
    context: typer.Context, url: Url = DEFAULT_URL, token: Token = None, data_dir: DataDir = None, raw: AsJson = False
) -> None:
    def call(method: str, path: str, **body: Any) -> None:
        """`{tenant}` and `{user}` in the path stand for the caller's own."""

        async def run() -> Any:
            async with connect(url, token, data_dir) as client:
                me = await client.me()
                given = {key: value for key, value in body.items() if value is not None}
                return await client.request(method, path.format(tenant=me.tenant_id, user=me.id), given or None)

        if (answer := asyncio.run(run())) is not None:
            out.print(json.dumps(answer) if raw else _as_text(answer))

    context.obj = call


for _group in (tenants, users, tokens):
    _group.callback()(_options)


def _as_text(answer: dict[str, Any]) -> str:
    if "items" not in answer:
        return "\n".join(f"{key}: {one_line(str(value))}" for key, value in answer.items())
    items = [{key: value for key, value in item.items() if key != "created_at"} for item in answer["items"]]
    if not items:
        return "There are none."
    rows = [list(items[0]), *([one_line(str(value)) for value in item.values()] for item in items)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


@tenants.command("create")
def create_tenant(context: typer.Context, name: str, voice: Voice = None, dictation: Dictation = None) -> None:
    """Create a tenant. Voice and dictation start off."""
    context.obj("POST", "/tenants", name=name, voice_mode_enabled=voice, live_transcription_enabled=dictation)


@tenants.command("list")
def list_tenants(context: typer.Context) -> None:
    """List the tenants."""
    context.obj("GET", "/tenants")


@tenants.command("set")
def set_tenant(
    context: typer.Context,
    tenant: UUID,
    voice: Voice = None,
    dictation: Dictation = None,
    pace: Literal["standard", "eager"] | None = None,
) -> None:
    """Change a tenant's flags or pace."""
    if voice is None and dictation is None and pace is None:
        raise typer.BadParameter("Name something to change.")
    flags = {"voice_mode_enabled": voice, "live_transcription_enabled": dictation}
    context.obj("PATCH", f"/tenants/{tenant}", pace=pace, **flags)


@tenants.command("disable")
def disable_tenant(context: typer.Context, tenant: UUID) -> None:
    """Lock out all of a tenant's users and close their sockets. No data is deleted."""
    context.obj("PATCH", f"/tenants/{tenant}", disabled=True)


@tenants.command("enable")
def enable_tenant(context: typer.Context, tenant: UUID) -> None:
    """Undo `disable`."""
    context.obj("PATCH", f"/tenants/{tenant}", disabled=False)


@users.command("create")
def create_user(
    context: typer.Context, name: str, tenant: InTenant = None, role: Role = "member", language: str = "auto"
) -> None:
    """Create a user, and print their first token, once."""
    context.obj("POST", f"/tenants/{tenant or '{tenant}'}/users", name=name, role=role, dictation_language=language)


@users.command("list")
def list_users(context: typer.Context, tenant: InTenant = None) -> None:
    """List a tenant's users."""
    context.obj("GET", f"/tenants/{tenant or '{tenant}'}/users")


@users.command("disable")
def disable_user(context: typer.Context, user: UUID) -> None:
    """Lock a user out and close their sockets. No data is deleted."""
    context.obj("PATCH", f"/users/{user}", disabled=True)


@users.command("enable")
def enable_user(context: typer.Context, user: UUID) -> None:
    """Undo `disable`."""
    context.obj("PATCH", f"/users/{user}", disabled=False)


@users.command("delete")
def delete_user(context: typer.Context, user: UUID, yes: Annotated[bool, typer.Option("--yes")] = False) -> None:
    """Erase a user with all of their conversations."""
    if yes or typer.confirm("Erase this user and all of their conversations?", abort=True):
        context.obj("DELETE", f"/users/{user}")


@tokens.command("create")
def create_token(context: typer.Context, user: OfUser = None, name: str = "", impersonated: bool = False) -> None:
    """Print a new token, once. An impersonated one can only read, and lasts an hour."""
    context.obj("POST", f"/users/{user or '{user}'}/tokens", name=name, impersonated=impersonated)


@tokens.command("list")
def list_tokens(context: typer.Context, user: OfUser = None) -> None:
    """List a user's tokens, without their secrets."""
    context.obj("GET", f"/users/{user or '{user}'}/tokens")


@tokens.command("revoke")
def revoke_token(context: typer.Context, token_id: UUID, user: OfUser = None) -> None:
    """Revoke a token, with the cookies made from it, and close their sockets."""
    context.obj("DELETE", f"/users/{user or '{user}'}/tokens/{token_id}")
