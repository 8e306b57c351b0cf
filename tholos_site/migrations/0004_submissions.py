from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tholos_site", "0003_api_tokens")]

    operations = [
        migrations.CreateModel(
            "Submission",
            [
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "location",
                    models.TextField(blank=True, help_text="Where it led. Empty while it is being carried out."),
                ),
                ("expires_at", models.DateTimeField()),
            ],
        )
    ]
