from django.db import migrations, models


class Migration(migrations.Migration):
    """Renames a field. Its column keeps its name, so no stored record is rewritten."""

    dependencies = [("workspace", "0005_task_updated")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("change", "marks_before", "untrusted_before"),
                migrations.AlterField(
                    "change",
                    "untrusted_before",
                    models.JSONField(db_column="marks_before", default=list),
                ),
            ]
        )
    ]
