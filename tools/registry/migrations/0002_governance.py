import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import reins.core.db.fields
import reins.core.db.scope


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0001_initial"),
        ("tenants", "0002_people"),
    ]

    operations = [
        migrations.AddField(
            model_name="historicaltool",
            name="agents",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=64), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="historicaltool",
            name="dangerous_enabled",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="historicaltool",
            name="origin",
            field=models.UUIDField(blank=True, db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="historicaltool",
            name="publisher",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="historicaltool",
            name="visibility",
            field=models.CharField(
                choices=[
                    ("tenant", "Every agent of this tenant"),
                    ("project", "The agents of its project"),
                    ("private", "Only named agents"),
                    ("public", "Public: other tenants may subscribe"),
                ],
                default="tenant",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="tool",
            name="agents",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=64), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="tool",
            name="dangerous_enabled",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="tool",
            name="origin",
            field=models.UUIDField(blank=True, db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="tool",
            name="publisher",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="tool",
            name="visibility",
            field=models.CharField(
                choices=[
                    ("tenant", "Every agent of this tenant"),
                    ("project", "The agents of its project"),
                    ("private", "Only named agents"),
                    ("public", "Public: other tenants may subscribe"),
                ],
                default="tenant",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="toolversion",
            name="origin",
            field=models.UUIDField(null=True),
        ),
        migrations.CreateModel(
            name="Switch",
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
                        choices=[
                            ("tool", "Tool"),
                            ("tool_version", "Tool version"),
                            ("agent", "Agent"),
                            ("agent_version", "Agent version"),
                            ("model", "Model"),
                            ("tenant", "Whole tenant"),
                        ],
                        max_length=16,
                    ),
                ),
                ("subject_id", models.UUIDField()),
                ("name", models.CharField(max_length=100)),
                ("reason", models.CharField(max_length=500)),
                ("by", models.CharField(max_length=300)),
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
                "verbose_name_plural": "switches",
                "constraints": [models.UniqueConstraint(fields=("tenant", "subject_id"), name="switch_once")],
            },
        ),
    ]
