"""A real PostgreSQL for the tests."""

from myra_bench.postgres import running_postgres
from tests.support.programs import program


def postgres_server(**settings):
    """A server of one's own, for the length of a `with`. The `postgres` fixture is one that all tests share."""
    return running_postgres(program("initdb").resolve().parent, **{"fsync": "off"} | settings)
