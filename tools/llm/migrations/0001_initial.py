import django.contrib.postgres.fields
import django.core.validators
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
            name="SharedModel",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "name",
                    models.SlugField(help_text="Tenants see it as platform-NAME.", unique=True, verbose_name="name"),
                ),
                (
                    "provider",
                    models.CharField(
                        blank=True,
                        choices=[("openai", "openai"), ("anthropic", "anthropic"), ("azure", "azure")],
                        default="openai",
                        max_length=16,
                        verbose_name="protocol",
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        blank=True,
                        choices=[("chat", "chat"), ("embedding", "embedding"), ("rerank", "rerank")],
                        default="chat",
                        max_length=16,
                        verbose_name="purpose",
                    ),
                ),
                (
                    "classification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("public", "public"),
                            ("internal", "internal"),
                            ("confidential", "confidential"),
                            ("restricted", "restricted"),
                        ],
                        default="confidential",
                        max_length=16,
                        verbose_name="data that it may receive",
                    ),
                ),
                ("concurrency", models.PositiveIntegerField(blank=True, null=True, verbose_name="calls at once")),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="requests a minute"),
                ),
                (
                    "tokens_per_minute",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="tokens a minute"),
                ),
                ("base_url", models.CharField(max_length=500, verbose_name="base URL")),
                (
                    "model",
                    models.CharField(help_text="The provider's name for it.", max_length=200, verbose_name="model"),
                ),
                ("stream", models.BooleanField(default=True, verbose_name="stream")),
                ("max_output_tokens", models.PositiveIntegerField(default=1024, verbose_name="most output tokens")),
                ("timeout_s", models.PositiveIntegerField(default=25, verbose_name="longest silence, in seconds")),
                (
                    "input_price",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=9,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="input",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=9,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="output",
                    ),
                ),
                (
                    "cached_input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=9,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cached input",
                    ),
                ),
                ("key_set_at", models.DateTimeField(editable=False, null=True, verbose_name="key set")),
                ("for_all", models.BooleanField(default=False, verbose_name="offer to every tenant")),
                (
                    "chosen",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SlugField(max_length=64),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="chosen tenants",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalSharedModel",
            fields=[
                ("id", models.UUIDField(db_index=True, default=reins.core.db.fields.new_id, editable=False)),
                ("name", models.SlugField(help_text="Tenants see it as platform-NAME.", verbose_name="name")),
                (
                    "provider",
                    models.CharField(
                        blank=True,
                        choices=[("openai", "openai"), ("anthropic", "anthropic"), ("azure", "azure")],
                        default="openai",
                        max_length=16,
                        verbose_name="protocol",
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        blank=True,
                        choices=[("chat", "chat"), ("embedding", "embedding"), ("rerank", "rerank")],
                        default="chat",
                        max_length=16,
                        verbose_name="purpose",
                    ),
                ),
                (
                    "classification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("public", "public"),
                            ("internal", "internal"),
                            ("confidential", "confidential"),
                            ("restricted", "restricted"),
                        ],
                        default="confidential",
                        max_length=16,
                        verbose_name="data that it may receive",
                    ),
                ),
                ("concurrency", models.PositiveIntegerField(blank=True, null=True, verbose_name="calls at once")),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="requests a minute"),
                ),
                (
                    "tokens_per_minute",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="tokens a minute"),
                ),
                ("base_url", models.CharField(max_length=500, verbose_name="base URL")),
                (
                    "model",
                    models.CharField(help_text="The provider's name for it.", max_length=200, verbose_name="model"),
                ),
                ("stream", models.BooleanField(default=True, verbose_name="stream")),
                ("max_output_tokens", models.PositiveIntegerField(default=1024, verbose_name="most output tokens")),
                ("timeout_s", models.PositiveIntegerField(default=25, verbose_name="longest silence, in seconds")),
                (
                    "input_price",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=9,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="input",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=9,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="output",
                    ),
                ),
                (
                    "cached_input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=9,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cached input",
                    ),
                ),
                ("key_set_at", models.DateTimeField(editable=False, null=True, verbose_name="key set")),
                ("for_all", models.BooleanField(default=False, verbose_name="offer to every tenant")),
                (
                    "chosen",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SlugField(max_length=64),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="chosen tenants",
                    ),
                ),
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
            ],
            options={
                "verbose_name": "historical shared model",
                "verbose_name_plural": "historical shared models",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="LanguageModel",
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
                "verbose_name": "model",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                ("document", reins.core.db.fields.DocumentField()),
                ("hash", models.CharField(max_length=64)),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.member",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="llm.modelversion",
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="llm.languagemodel"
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
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="languagemodel",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="languagemodel_name_once"),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                fields=("tenant", "resource", "number"), name="modelversion_number_once"
            ),
        ),
    ]
