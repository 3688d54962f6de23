import pytest


@pytest.fixture
def staff(db):
    from tests.tenants.support.staff import Staff

    return Staff(is_superuser=True)
