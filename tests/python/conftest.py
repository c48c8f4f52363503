import pytest

from tests.python.program import Program


@pytest.fixture
def program(site):
    return Program(site)
