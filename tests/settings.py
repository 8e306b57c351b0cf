"""The product's settings on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["THOLOS_HOME"] = tempfile.mkdtemp(prefix="tholos-tests-")
os.environ["TZ"] = "UTC"
atexit.register(shutil.rmtree, os.environ["THOLOS_HOME"], ignore_errors=True)

from tholos_site.settings import *  # noqa: E402, F403
from tholos_site.settings import DATABASES, THOLOS_HOME  # noqa: E402

SECRET_KEY = "tests"
# A file, so that threads contend for the database as they do in the product.
DATABASES["default"]["TEST"] = {"NAME": str(THOLOS_HOME / "test.db")}
