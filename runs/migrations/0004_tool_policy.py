import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import reins.core.db.fields
import reins.core.db.scope


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0001_initial"),
        ("runs", "0003_run_dead_letter_run_parent_run_root_and_more"),
        ("tenants", "0002_people"),
    ]

    operations = [
        migrations.CreateModel(
            name="NoticePreference",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "mode",
                    models.CharField(
                        choices=[("each", "As calls arrive"), ("digest", "An hourly digest"), ("off", "Never")],
                        default="each",
                        max_length=8,
                    ),
                ),
                ("mailed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ScopeGrant",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("scope", models.CharField(max_length=100)),
                ("for_end_users", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Stake",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("call", models.PositiveIntegerField()),
                (
                    "environment",
                    models.CharField(
                        choices=[("dev", "dev"), ("test", "test"), ("staging", "staging"), ("prod", "prod")],
                        max_length=8,
                    ),
                ),
                ("sameness", models.CharField(blank=True, max_length=64)),
                ("person", models.CharField(max_length=64)),
                ("cap", models.TextField(blank=True)),
                ("weight", models.DecimalField(decimal_places=10, max_digits=30)),
                ("sent", models.BooleanField()),
                ("released", models.BooleanField()),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="claimed_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.member",
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="escalate_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="approval",
            name="escalated_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="approval",
            name="expire_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="approval",
            name="notified",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), db_default=[], size=None),
        ),
        migrations.AddField(
            model_name="approval",
            name="over_daily_cap",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="approval",
            name="source",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="approval",
            name="status",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("edited", "Edited"),
                    ("expired", "Expired"),
                    ("cancelled", "Cancelled"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["expire_at"], name="approval_waiting"
            ),
        ),
        migrations.AddField(
            model_name="noticepreference",
            name="member",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.member"
            ),
        ),
        migrations.AddField(
            model_name="noticepreference",
            name="tenant",
            field=models.ForeignKey(
                default=reins.core.db.scope.current_tenant_id,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="scopegrant",
            name="group",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenants.group"
            ),
        ),
        migrations.AddField(
            model_name="scopegrant",
            name="member",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenants.member"
            ),
        ),
        migrations.AddField(
            model_name="scopegrant",
            name="tenant",
            field=models.ForeignKey(
                default=reins.core.db.scope.current_tenant_id,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="stake",
            name="run",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"),
        ),
        migrations.AddField(
            model_name="stake",
            name="tenant",
            field=models.ForeignKey(
                default=reins.core.db.scope.current_tenant_id,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="stake",
            name="tool",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="registry.tool"
            ),
        ),
        migrations.AddConstraint(
            model_name="noticepreference",
            constraint=models.UniqueConstraint(fields=("tenant", "member"), name="notice_preference_once"),
        ),
        migrations.AddConstraint(
            model_name="scopegrant",
            constraint=models.UniqueConstraint(
                fields=("tenant", "scope", "member", "group", "for_end_users"), name="scope_once", nulls_distinct=False
            ),
        ),
        migrations.AddConstraint(
            model_name="scopegrant",
            constraint=models.CheckConstraint(
                condition=models.Q(("member", None), ("group", None), _connector="XOR"), name="scope_one_holder"
            ),
        ),
        migrations.AddIndex(
            model_name="stake",
            index=models.Index(
                condition=models.Q(("sameness", ""), _negated=True), fields=["tenant", "sameness"], name="stake_twins"
            ),
        ),
        migrations.AddIndex(
            model_name="stake",
            index=models.Index(fields=["tenant", "tool", "created_at"], name="stake_of_day"),
        ),
    ]
