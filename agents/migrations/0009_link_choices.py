from typing import Any

from django.db import migrations, models

OWNER = 1


def forget_owners_addresses(apps: Any, schema_editor: Any) -> None:
    """Has them read from the history again, since a restored row's were taken for the owner's."""
    alias = schema_editor.connection.alias
    apps.get_model("agents", "KnownAddress").objects.using(alias).filter(origin=OWNER).delete()
    apps.get_model("agents", "AddressCursor").objects.using(alias).all().delete()


class Migration(migrations.Migration):
    dependencies = [("agents", "0008_step_untrusted")]

    operations = [
        migrations.AddField(
            "step",
            "choice_bits",
            models.FloatField(
                default=0, help_text="How much the choice of its address could tell the site."
            ),
        ),
        migrations.RunPython(forget_owners_addresses, migrations.RunPython.noop),
    ]
