import pytest


@pytest.fixture(scope="session")
def builtin():
    """The shipped model's adapter."""
    from physcorr.models import load_model

    return load_model()
