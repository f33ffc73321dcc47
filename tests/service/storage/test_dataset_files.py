import pytest

from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles


@pytest.mark.parametrize("is_virtual", [False, True])
def test_the_store_is_told_where_the_bucket_goes(is_virtual):
    """No request is sent: one to a virtual host would look its name up."""
    settings = Settings(
        storage_url="s3://bucket/folder",
        s3_endpoint="http://127.0.0.1:9",
        s3_access_key="id",
        s3_secret_key="secret",
        s3_virtual_hosted=is_virtual,
    )
    filesystem, _ = DatasetFiles(settings).locate("some-id")
    _, [options] = filesystem.fs.__reduce__()
    assert options["force_virtual_addressing"] is is_virtual
