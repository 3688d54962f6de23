import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('tenants', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='apikey',
            name='created_by',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='tenants.member'),
        ),
        migrations.AddField(
            model_name='groupmember',
            name='by_rule',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='historicalmember',
            name='claims',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None),
        ),
        migrations.AddField(
            model_name='historicalmember',
            name='given_roles',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(choices=[('user', 'User'), ('approver', 'Approver'), ('viewer', 'Viewer'), ('builder', 'Builder'), ('operator', 'Operator'), ('auditor', 'Auditor'), ('owner', 'Owner')], max_length=16), blank=True, default=list, size=None),
        ),
        migrations.AddField(
            model_name='historicalmember',
            name='is_barred',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='member',
            name='claims',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None),
        ),
        migrations.AddField(
            model_name='member',
            name='given_roles',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(choices=[('user', 'User'), ('approver', 'Approver'), ('viewer', 'Viewer'), ('builder', 'Builder'), ('operator', 'Operator'), ('auditor', 'Auditor'), ('owner', 'Owner')], max_length=16), blank=True, default=list, size=None),
        ),
        migrations.AddField(
            model_name='member',
            name='is_barred',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='user',
            name='is_unproven',
            field=models.BooleanField(default=False, editable=False),
        ),
    ]
