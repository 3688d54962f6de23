import runpy

import pytest

from reins.site.home import SetupError
from reins.site.settings import signin


def read(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return runpy.run_path(signin.__file__)


def test_one_url_configures_mail(monkeypatch):
    found = read(monkeypatch, REINS_SMTP_URL="smtps://me%40example.com:p%2Fw@mail.example.com?from=reins@example.com")
    names = ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_SSL", "USE_TLS")
    assert [found[f"EMAIL_{name}"] for name in names] == ["mail.example.com", 465, "me@example.com", "p/w", True, False]
    assert found["DEFAULT_FROM_EMAIL"] == "reins@example.com"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("REINS_SMTP_URL", "http://me:hunter2@mail.example.com:25"),
        ("REINS_SMTP_URL", "smtp://me:hunter2"),
        ("REINS_PROXY_COUNT", "yes"),
        ("REINS_OIDC_ISSUER", "https://id.example.com"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(monkeypatch, name, value):
    with pytest.raises(SetupError, match=name) as raised:
        read(monkeypatch, **{name: value})
    assert value not in str(raised.value)
