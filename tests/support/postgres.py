"""A real PostgreSQL for the tests."""

import subprocess

from myra_bench.postgres import running_postgres
from tests.support.programs import program


def postgres_server(**settings):
    """A server of one's own, for the length of a `with`. The `postgres` fixture is one that all tests share."""
    return running_postgres(program("initdb").resolve().parent, **{"fsync": "off"} | settings)


def certificate(folder, name, *options):
    """Writes NAME.crt and NAME.key. With no options it is a private CA's."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = [program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *options]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return folder / f"{name}.crt"


def require_tls(server, folder):
    """From now on the server takes only TLS, with a certificate for 127.0.0.1. Gives its CA's file, in `folder`."""
    authority = certificate(folder, "ca")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certificate(folder, "server", "-CA", "ca.crt", "-CAkey", "ca.key", *extensions)
    for name in ("server.crt", "server.key"):
        server.give(f"data/{name}", (folder / name).read_text())
    server.give("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n")
    server.psql("postgres", "ALTER SYSTEM SET ssl = on")
    server.restart()
    return authority
