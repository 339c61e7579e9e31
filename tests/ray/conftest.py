"""A cluster on this machine that contacts no other."""

import os
import tempfile
from pathlib import Path

import pytest

# Ray reads these as it is imported. Without the second it listens on the machine's outward address.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@pytest.fixture(scope="session")
def cluster():
    import ray

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, pytest.MonkeyPatch.context() as patch:
        # Without this file Ray asks the clouds' metadata servers where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", home)
        context = ray.init("local", num_cpus=2, object_store_memory=2**28, include_dashboard=False, _temp_dir=home)
        patch.setenv("RAY_ADDRESS", context.address_info["gcs_address"])
        yield
        ray.shutdown()
