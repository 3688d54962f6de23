import django.db.models.deletion
import django.utils.timezone
import reins.core.db.fields
import reins.core.db.scope
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("runs", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "environment",
                    models.CharField(
                        choices=[("dev", "dev"), ("test", "test"), ("staging", "staging"), ("prod", "prod")],
                        max_length=8,
                    ),
                ),
                ("end_user_digest", models.CharField(blank=True, max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[("preference", "Preference"), ("background", "Background"), ("summary", "Summary")],
                        max_length=16,
                    ),
                ),
                ("sealed", models.BinaryField(null=True)),
                ("call", models.PositiveIntegerField(null=True)),
                ("edited_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="agents.agent"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.member",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
                    ),
                ),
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
            options={
                "verbose_name_plural": "memories",
                "indexes": [
                    models.Index(fields=["tenant", "end_user_digest", "member", "agent"], name="memory_of_person"),
                    models.Index(fields=["expires_at"], name="memory_expiry"),
                ],
                "constraints": [models.UniqueConstraint(fields=("tenant", "run", "call"), name="memory_once")],
            },
        ),
    ]
