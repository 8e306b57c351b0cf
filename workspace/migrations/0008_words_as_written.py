from django.db import migrations

from workspace import fulltext


class Migration(migrations.Migration):
    dependencies = [("workspace", "0007_exports_and_confirmations")]
    operations = [migrations.RunPython(fulltext.rebuild, migrations.RunPython.noop)]
