import pytest


@pytest.fixture(autouse=True)
def clean_environment():
    """The core does no I/O, so these tests need no scripted API."""
