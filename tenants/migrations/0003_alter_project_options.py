from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('tenants', '0002_people'),
    ]

    operations = [
        migrations.AlterModelOptions(
            name='project',
            options={'permissions': [('use_agent', 'USE_AGENT'), ('view_agent', 'VIEW_AGENT'), ('view_runs', 'VIEW_RUNS'), ('read_prompt', 'READ_PROMPT'), ('test_agent', 'TEST_AGENT'), ('replay_runs', 'REPLAY_RUNS'), ('edit_agent', 'EDIT_AGENT'), ('release_agent', 'RELEASE_AGENT'), ('view_tool', 'VIEW_TOOL'), ('edit_tool', 'EDIT_TOOL'), ('view_knowledge', 'VIEW_KNOWLEDGE'), ('edit_knowledge', 'EDIT_KNOWLEDGE')]},
        ),
    ]
