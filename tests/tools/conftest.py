import pytest

from bakeoff.tools.mcp_servers import close_servers


@pytest.fixture(autouse=True)
def _servers_end():
    """These tests run all their jobs in one process."""
    yield
    close_servers()
