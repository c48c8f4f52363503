"""A site whose `drive` is a folder on a file server, which it reaches as a remote."""

import pytest

from tests.servers.drives import Samba, Sftp, WebDav, WebDavProxy
from tests.servers.process import fresh_name


@pytest.fixture(scope="session")
def webdav():
    with WebDav() as server:
        yield server


@pytest.fixture(scope="session")
def sftp():
    with Sftp() as server:
        yield server


@pytest.fixture(scope="session")
def samba():
    with Samba() as server:
        yield server


@pytest.fixture
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(site, webdav):
    """The site's drive is on WebDAV, behind it."""
    with WebDavProxy(webdav.url) as proxy:
        proxy.source = connect(site, webdav, proxy.port)
        yield proxy


def connect(site, server, port=None, **table):
    """Gives the source. The mirror `drive` has it, and so the site's folder of that name is not read directly."""
    (folder := server.files / fresh_name()).mkdir()
    (site / "drive").symlink_to(folder)
    write_remote(site, server.settings(port))
    site.environment |= {"RCLONE_CONFIG": str(site / "rclone.conf"), "RCLONE_LOW_LEVEL_RETRIES": "1"}
    source = f"rclone:nas:{server.root}{folder.name}"
    site.configure(sync={"drive": {"source": source, "to": "mirror", **table}})
    return source


def write_remote(site, settings):
    site.write("rclone.conf", "[nas]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))
