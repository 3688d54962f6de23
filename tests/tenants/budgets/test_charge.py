from decimal import Decimal
from uuid import uuid4

import pytest
from django.db import ProgrammingError

from tenants.budgets.ledger import Payer, charge
from tenants.budgets.models import Line, Tally


def test_a_charge_is_exact_booked_once_and_never_changed(shop, rival):
    once, payer = uuid4(), Payer.of(shop.builder.actor)
    with shop.scope():
        for key in (once, once, None):
            charge("embedding", "mini@1", cost_usd=Decimal("0.1"), input_tokens=7, payer=payer, once=key)
        assert [line.user for line in Line.objects.all()] == [shop.builder.member.name] * 2
        assert Tally.objects.values_list("calls", "tokens", "cost_usd").get() == (2, 14, Decimal("0.2"))
    with rival.scope():
        assert not Line.objects.exists()
    for change in (lambda: Line.objects.update(cost_usd=0), lambda: Line.objects.all().delete()):
        with pytest.raises(ProgrammingError, match="permission denied"), shop.scope():
            change()
