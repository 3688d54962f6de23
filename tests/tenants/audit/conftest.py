import pytest


@pytest.fixture
def note(shop):
    """Writes an entry in the shop."""
    from tenants.audit.log import record

    def write(action="test.noted", *, actor=None, **details):
        with shop.scope():
            return record(actor or shop.system, action, None, **details)

    return write
