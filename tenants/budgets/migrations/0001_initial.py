import django.db.models.deletion
import django.utils.timezone
import reins.core.db.fields
import reins.core.db.scope
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Budget",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=64)),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("tenant", "The whole tenant"),
                            ("project", "A project"),
                            ("agent", "An agent"),
                            ("version", "A version of an agent"),
                        ],
                        max_length=8,
                    ),
                ),
                ("target_id", models.UUIDField(null=True)),
                ("target", models.CharField(blank=True, max_length=100)),
                (
                    "period",
                    models.CharField(
                        choices=[("day", "per day"), ("month", "per month"), ("total", "in total")], max_length=8
                    ),
                ),
                ("limit_usd", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("limit_tokens", models.BigIntegerField(null=True)),
                ("alert", models.BooleanField(default=True)),
                ("near", models.JSONField(default=dict)),
                (
                    "tenant",
                    models.ForeignKey(
                        default=reins.core.db.scope.current_tenant_id,
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("target_id", models.UUIDField()),
                ("starts", models.DateField()),
                (
                    "tenant",
                    models.ForeignKey(
                        default=reins.core.db.scope.current_tenant_id,
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "budget",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="budgets.budget",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Counter",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant",
                        "target_id",
                        "ends",
                        "starts",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("target_id", models.UUIDField()),
                ("starts", models.DateField()),
                ("ends", models.DateField()),
                ("spent_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("spent_tokens", models.BigIntegerField()),
                ("reserved_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("reserved_tokens", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HistoricalBudget",
            fields=[
                ("id", models.UUIDField(db_index=True, default=reins.core.db.fields.new_id, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=64)),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("tenant", "The whole tenant"),
                            ("project", "A project"),
                            ("agent", "An agent"),
                            ("version", "A version of an agent"),
                        ],
                        max_length=8,
                    ),
                ),
                ("target_id", models.UUIDField(null=True)),
                ("target", models.CharField(blank=True, max_length=100)),
                (
                    "period",
                    models.CharField(
                        choices=[("day", "per day"), ("month", "per month"), ("total", "in total")], max_length=8
                    ),
                ),
                ("limit_usd", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("limit_tokens", models.BigIntegerField(null=True)),
                ("alert", models.BooleanField(default=True)),
                ("near", models.JSONField(default=dict)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        default=reins.core.db.scope.current_tenant_id,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical budget",
                "verbose_name_plural": "historical budgets",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalPrice",
            fields=[
                ("id", models.UUIDField(db_index=True, default=reins.core.db.fields.new_id, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("tool", "Tool call"), ("approval", "Approval"), ("storage", "Storage")], max_length=16
                    ),
                ),
                ("tool", models.CharField(blank=True, max_length=64)),
                ("usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("number", models.PositiveIntegerField(default=1)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        default=reins.core.db.scope.current_tenant_id,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical price",
                "verbose_name_plural": "historical prices",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                ("day", models.DateField()),
                ("project_id", models.UUIDField(null=True)),
                ("project", models.TextField(blank=True)),
                ("agent_id", models.UUIDField(null=True)),
                ("agent", models.TextField(blank=True)),
                ("version_id", models.UUIDField(null=True)),
                ("version", models.TextField(blank=True)),
                ("node", models.TextField(blank=True)),
                ("subject", models.TextField(blank=True)),
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("model", "Model call"),
                            ("embedding", "Embedding"),
                            ("rerank", "Rerank"),
                            ("test", "Connection test"),
                            ("tool", "Tool call"),
                            ("approval", "Approval"),
                            ("storage", "Storage"),
                        ],
                        max_length=16,
                    ),
                ),
                ("run_id", models.UUIDField(null=True)),
                ("environment", models.TextField(blank=True)),
                ("attempt", models.IntegerField()),
                ("user", models.TextField(blank=True)),
                ("user_key", models.TextField(blank=True)),
                ("input_tokens", models.BigIntegerField()),
                ("output_tokens", models.BigIntegerField()),
                ("cache_read_tokens", models.BigIntegerField()),
                ("cache_write_tokens", models.BigIntegerField()),
                ("reasoning_tokens", models.BigIntegerField()),
                ("stored_bytes", models.BigIntegerField()),
                ("cost_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("saved_usd", models.JSONField(null=True)),
                ("price_version", models.TextField(blank=True)),
                ("estimated", models.BooleanField()),
                ("once", models.UUIDField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "ledger line",
            },
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("tool", "Tool call"), ("approval", "Approval"), ("storage", "Storage")], max_length=16
                    ),
                ),
                ("tool", models.CharField(blank=True, max_length=64)),
                ("usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("number", models.PositiveIntegerField(default=1)),
                (
                    "tenant",
                    models.ForeignKey(
                        default=reins.core.db.scope.current_tenant_id,
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                ("day", models.DateField()),
                ("project_id", models.UUIDField(null=True)),
                ("project", models.TextField(blank=True)),
                ("agent_id", models.UUIDField(null=True)),
                ("agent", models.TextField(blank=True)),
                ("version_id", models.UUIDField(null=True)),
                ("version", models.TextField(blank=True)),
                ("node", models.TextField(blank=True)),
                ("subject", models.TextField(blank=True)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "run_id", "call", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("run_id", models.UUIDField()),
                ("call", models.IntegerField()),
                ("attempt", models.IntegerField()),
                ("usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("tokens", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("project_id", models.UUIDField(null=True)),
                ("project", models.TextField(blank=True)),
                ("agent_id", models.UUIDField(null=True)),
                ("agent", models.TextField(blank=True)),
                ("version_id", models.UUIDField(null=True)),
                ("version", models.TextField(blank=True)),
                ("node", models.TextField(blank=True)),
                ("subject", models.TextField(blank=True)),
                ("kind", models.CharField(max_length=16)),
                ("calls", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("cost_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("estimated_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                ("saved_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UserTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("agent", models.TextField(blank=True)),
                ("user_key", models.TextField(blank=True)),
                ("user", models.TextField(blank=True)),
                ("calls", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("cost_usd", models.DecimalField(decimal_places=12, max_digits=24)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="budget_name_once"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(fields=("tenant", "budget", "target_id", "starts"), name="alert_once"),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(fields=["tenant", "day", "id"], name="line_by_day"),
        ),
        migrations.AddConstraint(
            model_name="line",
            constraint=models.UniqueConstraint(
                condition=models.Q(("once__isnull", False)), fields=("tenant", "once"), name="line_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="price",
            constraint=models.UniqueConstraint(fields=("tenant", "kind", "tool"), name="price_once"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("tenant", "day", "version_id", "node", "kind", "subject", "agent_id", "project_id"),
                name="tally_once",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="usertally",
            constraint=models.UniqueConstraint(fields=("tenant", "day", "user_key", "agent"), name="user_tally_once"),
        ),
    ]
