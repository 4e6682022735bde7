"""Alembic's entry point. The gateway runs it at every start, on a connection of its own."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
