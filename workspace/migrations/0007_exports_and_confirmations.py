from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workspace", "0006_untrusted_before")]

    operations = [
        migrations.CreateModel(
            "ExportedText", [("digest", models.BigIntegerField(primary_key=True, serialize=False))]
        ),
        migrations.CreateModel(
            "Confirmation",
            [
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("version", models.PositiveIntegerField(help_text="The row's, before that write.")),
                ("columns", models.JSONField(help_text="Their ids, as changes record them.")),
                (
                    "changeset",
                    models.ForeignKey(
                        db_index=False, on_delete=models.CASCADE, related_name="+", to="workspace.changeset"
                    ),
                ),
                ("row", models.ForeignKey(on_delete=models.CASCADE, related_name="+", to="workspace.row")),
            ],
        ),
    ]
