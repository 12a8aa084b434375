import os

import pytest

# The tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def builtin():
    """The shipped model's adapter."""
    from physcorr.models import load_model

    return load_model()
