from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workspace", "0008_words_as_written")]

    operations = [
        migrations.AddField("cell", "shows", models.TextField(db_default="")),
        migrations.AddField("cell", "unit", models.TextField(db_default="")),
        migrations.AddField(
            "column",
            "currency_column",
            models.ForeignKey(
                help_text="Has the currency of its bare amounts.",
                null=True,
                on_delete=models.SET_NULL,
                related_name="+",
                to="workspace.column",
            ),
        ),
        migrations.AddField(
            "column",
            "spelling",
            models.TextField(db_default="", default="", help_text="The owner's, for cells that read two ways."),
        ),
        migrations.AddField(
            "preferences",
            "locale",
            models.TextField(blank=True, db_default="", default="", help_text="Empty means this computer's."),
        ),
        migrations.CreateModel(
            "Tally",
            [
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("unit", models.TextField()),
                ("shows", models.TextField()),
                ("count", models.IntegerField()),
                (
                    "column",
                    models.ForeignKey(
                        db_index=False, on_delete=models.CASCADE, related_name="+", to="workspace.column"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("column", "unit", "shows"), name="one_tally")]
            },
        ),
    ]
