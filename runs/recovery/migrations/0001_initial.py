from django.db import migrations

# Neither condition reads a column that every step changes, so those updates still stay within their page.
INDEXES = {"run_held": "error <> '' AND finished_at IS NULL", "run_dead_letter": "dead_letter AND purged_at IS NULL"}


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_run_dead_letter_run_parent_run_root_and_more")]
    operations = [
        migrations.RunSQL(f"CREATE INDEX {name} ON runs_run (tenant_id, id) WHERE {condition}", f"DROP INDEX {name}")
        for name, condition in INDEXES.items()
    ]
