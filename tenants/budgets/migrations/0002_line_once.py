from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('budgets', '0001_initial'),
        ('tenants', '0002_people'),
    ]

    operations = [
        migrations.AddField(
            model_name='line',
            name='once',
            field=models.UUIDField(null=True),
        ),
        migrations.AddConstraint(
            model_name='line',
            constraint=models.UniqueConstraint(condition=models.Q(('once__isnull', False)), fields=('tenant', 'once'), name='line_once'),
        ),
    ]
