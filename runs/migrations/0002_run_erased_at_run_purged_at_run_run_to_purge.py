from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agents', '0001_initial'),
        ('runs', '0001_initial'),
        ('tenants', '0002_people'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='erased_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='purged_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('purged_at', None)), fields=['tenant', 'finished_at'], name='run_to_purge'),
        ),
    ]
