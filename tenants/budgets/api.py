from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body, MoneyField
from reins.core.db.fields import MONEY
from reins.core.errors import Conflict, Invalid
from tenants.api.base import Api
from tenants.budgets import actions, export, usage
from tenants.budgets.costs import GROUPS, Costs
from tenants.budgets.models import Budget, Line, Price
from tenants.roles import Permission

RANGE = [
    OpenApiParameter("since", OpenApiTypes.DATE, description="The first day, in UTC. By default, 30 days are covered."),
    OpenApiParameter("until", OpenApiTypes.DATE, description="The last day. By default, today."),
    OpenApiParameter("agent", str, description="An agent's name."),
]
BY = [*GROUPS, "user", "day"]


class BudgetSerializer(serializers.ModelSerializer[Budget]):
    scope = serializers.CharField()
    period = serializers.CharField()
    limit_usd = MoneyField(allow_null=True)

    class Meta:
        model = Budget
        fields = ["id", "name", "scope", "target", "period", "limit_usd", "limit_tokens", "alert", "near"]


class BudgetUseSerializer(serializers.Serializer[usage.Usage]):
    target = serializers.CharField()
    spent_usd = MoneyField()
    reserved_usd = MoneyField()
    spent_tokens = serializers.IntegerField()
    reserved_tokens = serializers.IntegerField()
    is_near = serializers.BooleanField()


class BudgetUsageSerializer(serializers.Serializer[Any]):
    usage = BudgetUseSerializer(many=True)


class RateSerializer(serializers.ModelSerializer[Price]):
    kind = serializers.CharField()
    usd = MoneyField()

    class Meta:
        model = Price
        fields = ["id", "kind", "tool", "usd", "number"]


class SetRateSerializer(Body):
    kind = serializers.RegexField(
        r"^(tool|approval|storage)\Z", error_messages={"invalid": "This must be tool, approval or storage."}
    )
    tool = serializers.CharField(max_length=64, default="")
    usd = serializers.DecimalField(**MONEY, help_text="For a call, a decision, or a gigabyte stored for a day.")


class LedgerLineSerializer(serializers.ModelSerializer[Line]):
    kind = serializers.CharField()
    cost_usd = MoneyField()

    class Meta:
        model = Line
        exclude = ["tenant", "once"]


class CostRowSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    node = serializers.CharField(help_text="Only by step.")
    cost_usd = MoneyField()
    tokens = serializers.IntegerField()
    calls = serializers.IntegerField()


class CostsSerializer(serializers.Serializer[Any]):
    cost_usd = MoneyField()
    estimated_usd = MoneyField()
    tokens = serializers.IntegerField()
    calls = serializers.IntegerField()
    saved_usd = serializers.DictField(child=MoneyField())
    rows = CostRowSerializer(many=True)


class Budgets(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Budget]):
    queryset = Budget.objects.all()
    serializer_class = BudgetSerializer
    filterset_fields = ["name"]

    @extend_schema(request=OpenApiTypes.OBJECT, responses={201: BudgetSerializer})
    def create(self, request: Request) -> Response:
        """The body is a Budget document."""
        self.actor.require(Permission.MANAGE_BUDGETS)
        saved = actions.save_budget(self.document(), actor=self.actor)
        if saved.result != "created":
            raise Conflict(f"The name {saved.resource} is taken.")
        return self.answer(saved.resource, 201)

    @extend_schema(request=OpenApiTypes.OBJECT)
    def update(self, request: Request, pk: str) -> Response:
        """The body is the whole document."""
        name = self.get_object().name
        self.actor.require(Permission.MANAGE_BUDGETS)
        return self.answer(actions.save_budget(self.document(name), actor=self.actor).resource)

    def destroy(self, request: Request, pk: str) -> Response:
        actions.delete_budget(self.get_object(), actor=self.actor)
        return Response(status=204)

    @extend_schema(responses=BudgetUsageSerializer)
    @action(detail=True)
    def usage(self, request: Request, pk: str) -> Response:
        """In the present period, for each project, agent or version that the budget counts."""
        budget = self.get_object()
        return Response(BudgetUsageSerializer({"usage": usage.current()[budget]}).data)


class Prices(mixins.ListModelMixin, Api[Price]):
    queryset = Price.objects.all()
    serializer_class = RateSerializer

    @extend_schema(request=SetRateSerializer, responses=RateSerializer)
    def create(self, request: Request) -> Response:
        """Set or change a price. Zero makes it free again."""
        self.actor.require(Permission.MANAGE_BUDGETS)
        return self.answer(actions.set_price(**self.body(SetRateSerializer), actor=self.actor))


class Ledger(mixins.ListModelMixin, Api[Line]):
    queryset = Line.objects.all()
    serializer_class = LedgerLineSerializer
    filterset_fields = ["run_id", "agent", "kind", "day"]

    @extend_schema(parameters=RANGE, responses={(200, "text/csv"): OpenApiTypes.STR}, filters=False)
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        return export.download(Costs.asked(request.query_params, self.actor))

    @extend_schema(
        operation_id="costs", parameters=[*RANGE, OpenApiParameter("by", str, enum=BY)], responses=CostsSerializer
    )
    def costs(self, request: Request) -> Response:
        """Totals, with every day or the 50 dearest of a group: by default, of the steps."""
        costs, by = Costs.asked(request.query_params, self.actor), request.query_params.get("by", "step")
        if by not in BY:
            raise Invalid.at("by", f"This must be one of {', '.join(BY)}.")
        rows = costs.days() if by == "day" else costs.by(by)
        return Response(CostsSerializer({**costs.total(), "saved_usd": costs.savings(), "rows": rows}).data)
