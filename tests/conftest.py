import gc
import os
from pathlib import Path

# Tests run side by side in several processes, so each keeps to one thread.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Otherwise each full collection walks every imported module and collected test."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("DECLARATIVE_LEARN_DATA"):
        pytest.skip("set DECLARATIVE_LEARN_DATA to the folder of published data sets")
    return Path(os.environ["DECLARATIVE_LEARN_DATA"])
