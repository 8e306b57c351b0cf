from typing import Any

from django.db import migrations, models

from workspace.encryption import PREFIX, SecretField, encrypt


def encrypt_stored(apps: Any, schema_editor: Any) -> None:
    with schema_editor.connection.cursor() as cursor:
        for table in ("agents_apikey", "agents_channel"):
            cursor.execute(f"SELECT id, secret FROM {table} WHERE secret <> ''")
            for pk, secret in cursor.fetchall():
                if not secret.startswith(PREFIX):
                    cursor.execute(f"UPDATE {table} SET secret = %s WHERE id = %s", [encrypt(secret), pk])


class Migration(migrations.Migration):
    dependencies = [("agents", "0009_link_choices")]

    operations = [
        migrations.AlterField("apikey", "secret", SecretField(blank=True)),
        migrations.AlterField(
            "channel", "secret", SecretField(help_text="The Apprise address or the bot's token.")
        ),
        migrations.AlterField(
            "agent",
            "server",
            models.ForeignKey(
                blank=True,
                help_text="Leave it empty for the default model.",
                null=True,
                on_delete=models.PROTECT,
                to="agents.modelserver",
                verbose_name="model",
            ),
        ),
        migrations.RunPython(encrypt_stored),
    ]
