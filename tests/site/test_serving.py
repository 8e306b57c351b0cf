from io import StringIO

import pytest
from django.core.management import BaseCommand

from tholos_site import serving


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("host", "origin", "warns"),
    [
        ("127.0.0.1", "http://127.0.0.1:7070", False),
        ("localhost", "http://localhost:7070", False),
        ("::1", "http://[::1]:7070", False),
        ("0.0.0.0", "http://127.0.0.1:7070", True),
        ("::", "http://[::1]:7070", True),
        ("192.0.2.7", "http://192.0.2.7:7070", True),
    ],
)
def test_the_link_fits_the_host_and_going_beyond_loopback_warns(settings, tmp_path, host, origin, warns):
    settings.THOLOS_HOME = tmp_path
    out, err = StringIO(), StringIO()

    link = serving.announce(BaseCommand(out, err), host=host, port=7070)

    assert link.startswith(f"{origin}/login/?token=")
    assert link in out.getvalue()
    assert ("other computers can reach Tholos" in err.getvalue()) is warns
