import pytest


@pytest.fixture(autouse=True)
def _models(stack_models):
    """Nearly every test here starts the real processes."""
