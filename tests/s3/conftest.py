import os

import pytest
from support.seaweed import KEY, SECRET, Seaweed
from support.uploads import red_run


@pytest.fixture(autouse=True, scope="session")
def server(tmp_path_factory):
    """No client here can find any other server, or this machine's own credentials."""
    if not os.environ.get("WEED"):
        pytest.fail("these tests need SeaweedFS; run them with `./bootstrap s3`", pytrace=False)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(("AWS_", "FSSPEC_")) or name.upper().endswith("_PROXY"):
                patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        seaweed = Seaweed(os.environ["WEED"], tmp_path_factory.mktemp("seaweed"))
        patch.setenv("AWS_ENDPOINT_URL", seaweed.url)
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        try:
            seaweed.start()
            yield seaweed
        finally:
            seaweed.stop()


@pytest.fixture
def lanes(tmp_path):
    return red_run(tmp_path / "run")


@pytest.fixture
def prefix(tmp_path):
    return f"{tmp_path.name}/é +x"


@pytest.fixture
def arguments(lanes, tmp_path, prefix):
    return ["upload", tmp_path / "run", "--to", f"s3://runs/{prefix}"]
