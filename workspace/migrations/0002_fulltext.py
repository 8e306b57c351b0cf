from django.db import migrations

from workspace import fulltext


class Migration(migrations.Migration):
    dependencies = [("workspace", "0001_initial")]
    operations = [migrations.RunPython(fulltext.create, fulltext.drop)]
