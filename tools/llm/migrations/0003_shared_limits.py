from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('llm', '0002_sharedmodel_historicalsharedmodel'),
    ]

    operations = [
        migrations.AddField(
            model_name='historicalsharedmodel',
            name='classification',
            field=models.CharField(blank=True, choices=[('public', 'public'), ('internal', 'internal'), ('confidential', 'confidential'), ('restricted', 'restricted')], default='confidential', max_length=16, verbose_name='data that it may receive'),
        ),
        migrations.AddField(
            model_name='historicalsharedmodel',
            name='concurrency',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='calls at once'),
        ),
        migrations.AddField(
            model_name='historicalsharedmodel',
            name='provider',
            field=models.CharField(blank=True, choices=[('openai', 'openai'), ('anthropic', 'anthropic'), ('azure', 'azure')], default='openai', max_length=16, verbose_name='protocol'),
        ),
        migrations.AddField(
            model_name='historicalsharedmodel',
            name='purpose',
            field=models.CharField(blank=True, choices=[('chat', 'chat'), ('embedding', 'embedding'), ('rerank', 'rerank')], default='chat', max_length=16, verbose_name='purpose'),
        ),
        migrations.AddField(
            model_name='historicalsharedmodel',
            name='requests_per_minute',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='requests a minute'),
        ),
        migrations.AddField(
            model_name='historicalsharedmodel',
            name='tokens_per_minute',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='tokens a minute'),
        ),
        migrations.AddField(
            model_name='sharedmodel',
            name='classification',
            field=models.CharField(blank=True, choices=[('public', 'public'), ('internal', 'internal'), ('confidential', 'confidential'), ('restricted', 'restricted')], default='confidential', max_length=16, verbose_name='data that it may receive'),
        ),
        migrations.AddField(
            model_name='sharedmodel',
            name='concurrency',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='calls at once'),
        ),
        migrations.AddField(
            model_name='sharedmodel',
            name='provider',
            field=models.CharField(blank=True, choices=[('openai', 'openai'), ('anthropic', 'anthropic'), ('azure', 'azure')], default='openai', max_length=16, verbose_name='protocol'),
        ),
        migrations.AddField(
            model_name='sharedmodel',
            name='purpose',
            field=models.CharField(blank=True, choices=[('chat', 'chat'), ('embedding', 'embedding'), ('rerank', 'rerank')], default='chat', max_length=16, verbose_name='purpose'),
        ),
        migrations.AddField(
            model_name='sharedmodel',
            name='requests_per_minute',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='requests a minute'),
        ),
        migrations.AddField(
            model_name='sharedmodel',
            name='tokens_per_minute',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='tokens a minute'),
        ),
        migrations.AlterField(
            model_name='historicalsharedmodel',
            name='base_url',
            field=models.CharField(max_length=500, verbose_name='base URL'),
        ),
        migrations.AlterField(
            model_name='historicalsharedmodel',
            name='timeout_s',
            field=models.PositiveIntegerField(default=25, verbose_name='longest silence, in seconds'),
        ),
        migrations.AlterField(
            model_name='sharedmodel',
            name='base_url',
            field=models.CharField(max_length=500, verbose_name='base URL'),
        ),
        migrations.AlterField(
            model_name='sharedmodel',
            name='timeout_s',
            field=models.PositiveIntegerField(default=25, verbose_name='longest silence, in seconds'),
        ),
    ]
