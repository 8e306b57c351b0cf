from django.db import migrations, models


class Migration(migrations.Migration):
    """Renames a field. Its column keeps its name, so no stored record is rewritten."""

    dependencies = [("agents", "0007_pages")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("step", "marked", "untrusted"),
                migrations.AlterField(
                    "step",
                    "untrusted",
                    models.BooleanField(
                        db_column="marked", default=False, help_text="The run had read untrusted text by the end of it."
                    ),
                ),
            ]
        )
    ]
