from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial")]

    # One entry a call. The other events of a step only fail its condition.
    operations = [
        migrations.RunSQL(
            """CREATE INDEX event_by_tool ON runs_event (tenant_id, (data->>'tool'), run_id)
               WHERE type IN ('tool.requested', 'tool.invalid')""",
            "DROP INDEX event_by_tool",
        )
    ]
