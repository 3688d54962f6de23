import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0001_initial"),
        ("registry", "0001_initial"),
        ("runs", "0002_run_erased_at_run_purged_at_run_run_to_purge"),
        ("tenants", "0002_people"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="dead_letter",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="parent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="children",
                to="runs.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="root",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="descendants",
                to="runs.run",
            ),
        ),
        migrations.AlterField(
            model_name="approval",
            name="tool_version",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="registry.toolversion",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("root__isnull", False)), fields=["root"], name="run_by_root"),
        ),
    ]
