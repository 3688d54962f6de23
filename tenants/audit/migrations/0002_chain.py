import django.db.models.deletion
import django.utils.timezone
import reins.core.db.fields
import reins.core.db.scope
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('audit', '0001_initial'),
        ('tenants', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Seal',
            fields=[
                ('id', models.UUIDField(default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('position', models.BigIntegerField()),
                ('entry_id', models.UUIDField()),
                ('digest', models.CharField(max_length=64)),
                ('marks', models.TextField(blank=True)),
                ('previous', models.CharField(max_length=64)),
                ('hash', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Unsealed',
            fields=[
                ('id', models.UUIDField(default=reins.core.db.fields.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='entry',
            name='signature',
            field=models.CharField(default='', max_length=64),
        ),
        migrations.AlterField(
            model_name='entry',
            name='actor',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='tenants.member'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['tenant', 'created_at', 'id'], name='entry_time'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['tenant', 'action', 'created_at'], name='entry_action'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['tenant', 'actor', 'created_at'], name='entry_actor'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['tenant', 'subject_id'], name='entry_subject'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(condition=models.Q(('details__contains', {'self_decided': True})), fields=['tenant', 'created_at'], name='entry_self_decided'),
        ),
        migrations.AddField(
            model_name='seal',
            name='tenant',
            field=models.ForeignKey(default=reins.core.db.scope.current_tenant_id, editable=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='tenants.tenant'),
        ),
        migrations.AddField(
            model_name='unsealed',
            name='tenant',
            field=models.ForeignKey(default=reins.core.db.scope.current_tenant_id, editable=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='tenants.tenant'),
        ),
        migrations.AddConstraint(
            model_name='seal',
            constraint=models.UniqueConstraint(fields=('tenant', 'position'), name='seal_position_once'),
        ),
        migrations.AddConstraint(
            model_name='seal',
            constraint=models.UniqueConstraint(fields=('tenant', 'entry_id'), name='seal_entry_once'),
        ),
    ]
