import workspace.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agents', '0015_site_headers'),
        ('workspace', '0010_read_stored_cells'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='carried',
            field=workspace.fields.OrderedJSONField(help_text='The earlier turns that its model is shown.', null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='conversation',
            field=models.BigIntegerField(help_text='The first run of the one that it is a turn of.', null=True),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('conversation__isnull', False)), fields=['agent', 'id'], name='run_turns'),
        ),
    ]
