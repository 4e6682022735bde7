"""The way in to a new installation."""

import tempfile
from pathlib import Path

from myra_gateway.ports.access import Access
from myra_gateway.ports.store import Store
from myra_gateway.ports.store.records import Role


async def ensure_admin_token(store: Store, access: Access, token_file: Path) -> None:
    """Makes the first tenant and its platform admin, and a token for them whenever the file is missing.

    So deleting the file and restarting recovers from a lost token, and a revoked one stays revoked.
    """
    admin = next((user for user in await store.users.platform_admins() if not user.disabled), None)
    if admin is not None and token_file.exists():
        return
    if admin is None:
        # The token of a database that is gone must not outlive a crash between here and the new one.
        token_file.unlink(missing_ok=True)
        tenant = await store.tenants.create(name="Default", voice_mode_enabled=True, live_transcription_enabled=True)
        admin = await store.users.create(tenant.id, name="admin", role=Role.PLATFORM_ADMIN)
    _, secret = await access.issue(admin.id, token_file.name)
    # A temporary file has mode 600 from the start.
    with tempfile.NamedTemporaryFile("w", dir=token_file.parent, delete=False) as file:
        file.write(secret + "\n")
    Path(file.name).replace(token_file)
