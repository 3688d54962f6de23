import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import reins.core.db.fields
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('llm', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='SharedModel',
            fields=[
                ('id', models.UUIDField(default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False)),
                ('name', models.SlugField(help_text='Tenants see it as platform-NAME.', unique=True, verbose_name='name')),
                ('base_url', models.CharField(help_text='Of an OpenAI-compatible server.', max_length=500, verbose_name='base URL')),
                ('model', models.CharField(help_text="The provider's name for it.", max_length=200, verbose_name='model')),
                ('stream', models.BooleanField(default=True, verbose_name='stream')),
                ('max_output_tokens', models.PositiveIntegerField(default=1024, verbose_name='most output tokens')),
                ('timeout_s', models.PositiveIntegerField(default=60, verbose_name='longest silence, in seconds')),
                ('input_price', models.DecimalField(decimal_places=4, max_digits=9, validators=[django.core.validators.MinValueValidator(0)], verbose_name='input')),
                ('output_price', models.DecimalField(decimal_places=4, max_digits=9, validators=[django.core.validators.MinValueValidator(0)], verbose_name='output')),
                ('cached_input_price', models.DecimalField(blank=True, decimal_places=4, max_digits=9, null=True, validators=[django.core.validators.MinValueValidator(0)], verbose_name='cached input')),
                ('key_set_at', models.DateTimeField(editable=False, null=True, verbose_name='key set')),
                ('for_all', models.BooleanField(default=False, verbose_name='offer to every tenant')),
                ('chosen', django.contrib.postgres.fields.ArrayField(base_field=models.SlugField(max_length=64), blank=True, default=list, size=None, verbose_name='chosen tenants')),
            ],
        ),
        migrations.CreateModel(
            name='HistoricalSharedModel',
            fields=[
                ('id', models.UUIDField(db_index=True, default=reins.core.db.fields.new_id, editable=False)),
                ('name', models.SlugField(help_text='Tenants see it as platform-NAME.', verbose_name='name')),
                ('base_url', models.CharField(help_text='Of an OpenAI-compatible server.', max_length=500, verbose_name='base URL')),
                ('model', models.CharField(help_text="The provider's name for it.", max_length=200, verbose_name='model')),
                ('stream', models.BooleanField(default=True, verbose_name='stream')),
                ('max_output_tokens', models.PositiveIntegerField(default=1024, verbose_name='most output tokens')),
                ('timeout_s', models.PositiveIntegerField(default=60, verbose_name='longest silence, in seconds')),
                ('input_price', models.DecimalField(decimal_places=4, max_digits=9, validators=[django.core.validators.MinValueValidator(0)], verbose_name='input')),
                ('output_price', models.DecimalField(decimal_places=4, max_digits=9, validators=[django.core.validators.MinValueValidator(0)], verbose_name='output')),
                ('cached_input_price', models.DecimalField(blank=True, decimal_places=4, max_digits=9, null=True, validators=[django.core.validators.MinValueValidator(0)], verbose_name='cached input')),
                ('key_set_at', models.DateTimeField(editable=False, null=True, verbose_name='key set')),
                ('for_all', models.BooleanField(default=False, verbose_name='offer to every tenant')),
                ('chosen', django.contrib.postgres.fields.ArrayField(base_field=models.SlugField(max_length=64), blank=True, default=list, size=None, verbose_name='chosen tenants')),
                ('history_id', models.AutoField(primary_key=True, serialize=False)),
                ('history_date', models.DateTimeField(db_index=True)),
                ('history_change_reason', models.CharField(max_length=100, null=True)),
                ('history_type', models.CharField(choices=[('+', 'Created'), ('~', 'Changed'), ('-', 'Deleted')], max_length=1)),
                ('history_user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'verbose_name': 'historical shared model',
                'verbose_name_plural': 'historical shared models',
                'ordering': ('-history_date', '-history_id'),
                'get_latest_by': ('history_date', 'history_id'),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
    ]
