"""The product's settings on a throwaway data folder and, if THOLOS_TEST_POSTGRES names one, on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for name in (
    "THOLOS_HOST",
    "THOLOS_KEY_FILE",
    "THOLOS_PROXY_URL",
    "THOLOS_ALLOWED_HOSTS",
    "THOLOS_FETCH_ALLOW",
):
    os.environ.pop(name, None)
os.environ["THOLOS_HOME"] = tempfile.mkdtemp(prefix="tholos-tests-")
os.environ["DATABASE_URL"] = os.environ.get("THOLOS_TEST_POSTGRES", "")
os.environ["THOLOS_BROWSER"] = "off"
# The usual ports may have model servers that no test started.
os.environ["THOLOS_DETECT"] = "off"
os.environ["THOLOS_EMBEDDINGS"] = "off"
os.environ["TZ"] = "UTC"
# For the processes that tests start: these settings would move each one to a folder of its own.
os.environ["DJANGO_SETTINGS_MODULE"] = "tholos_site.settings"
atexit.register(shutil.rmtree, os.environ["THOLOS_HOME"], ignore_errors=True)

from tholos_site.settings import *  # noqa: E402, F403
from tholos_site.settings import DATABASES, THOLOS_HOME  # noqa: E402

SECRET_KEY = "tests"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Each test client would otherwise list every static file.
WHITENOISE_AUTOREFRESH = True
if not os.environ.pop("DATABASE_URL"):
    # A file, so that threads contend for the database as they do in the product.
    DATABASES["default"]["TEST"] = {"NAME": str(THOLOS_HOME / "test.db")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    # Most tests are one long transaction.
    DATABASES["default"]["OPTIONS"] = {"options": "-c idle_in_transaction_session_timeout=0"}
