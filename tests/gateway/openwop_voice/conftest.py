import pytest

from tests.support.voice_host import Caller


@pytest.fixture
def caller(gateway):
    return Caller(gateway)
