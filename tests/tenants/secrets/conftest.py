import os
import subprocess
from pathlib import Path
from unittest.mock import patch

import hvac
import pytest

from reins.site.services import install
from reins.site.services.ports import accepts, free_port
from tests.stack import eventually

TOKEN = "root-for-tests"


@pytest.fixture(scope="session")
def vault_server():
    with patch.object(install, "PACKAGES", ("vault 2.*",)):
        program = install.programs(lambda line: None) / "vault"
    port = free_port()
    options = ["-dev", "-dev-no-store-token", f"-dev-root-token-id={TOKEN}", f"-dev-listen-address=127.0.0.1:{port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "server", *options], env={"PATH": os.environ["PATH"]}, **quiet) as server:
        try:
            client = hvac.Client(f"http://127.0.0.1:{port}", TOKEN)
            eventually(lambda: accepts(port))
            eventually(lambda: isinstance(client.adapter.get("/v1/secret/config", raise_exception=False), dict))
            yield client
        finally:
            server.kill()


@pytest.fixture
def vault(vault_server, settings):
    """Reins gets a token with no more than the policy that the manual gives."""
    manual = (Path(__file__).parents[3] / "docs/secrets.md").read_text()
    vault_server.sys.create_or_update_policy("reins", manual.split("```hcl")[1].split("```")[0])
    settings.VAULT_URL = vault_server.url
    settings.VAULT_TOKEN = vault_server.auth.token.create(policies=["reins"])["auth"]["client_token"]


@pytest.fixture(params=["files", "vault"])
def store(request):
    from tenants.secrets.stores import STORES

    if request.param == "vault":
        request.getfixturevalue("vault")
    return STORES[request.param]
