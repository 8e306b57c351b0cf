"""The Django settings. Importing them writes nothing: `data_folder.prepare` makes the data folder."""

import secrets
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from tholos_site import environment

django_stubs_ext.monkeypatch()
env = environ.Env()

THOLOS_HOME = Path(env.str("THOLOS_HOME", "") or "~/.tholos").expanduser().resolve()
# A sandbox sets this to the data folder whose engine and downloaded models it uses.
THOLOS_MODELS_HOME = env.str("THOLOS_MODELS_HOME", "")
THOLOS_KEY_FILE = env.str("THOLOS_KEY_FILE", "")
THOLOS_HOST = env.str("THOLOS_HOST", "") or "127.0.0.1"
THOLOS_PORT = 7070
THOLOS_IN_SANDBOX = False  # A sandbox's process sets it.
THOLOS_PROXY_URL = environment.proxy_origin(env.str("THOLOS_PROXY_URL", ""))
THOLOS_BROWSER: str = env.str("THOLOS_BROWSER", default="").strip()
THOLOS_FETCH_ALLOW = [entry.strip() for entry in env.list("THOLOS_FETCH_ALLOW", default=[]) if entry.strip()]
THOLOS_EMBEDDINGS = environment.embeddings(env.str("THOLOS_EMBEDDINGS", ""))
THOLOS_TELEGRAM_API = (env.str("THOLOS_TELEGRAM_API", "") or "https://api.telegram.org").rstrip("/")

DEBUG = False
# Good for this process only. Preparing the data folder replaces it with the key that is kept there.
SECRET_KEY = secrets.token_urlsafe(48)

THOLOS_APPS = ["tholos_site", "training", "bench", "agents", "policies", "workspace"]
INSTALLED_APPS = [
    *THOLOS_APPS,
    "tholos_site.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "huey.contrib.djhuey",
]
MIDDLEWARE = [
    "tholos_site.middleware.content_security_policy",
    "tholos_site.middleware.check_host",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # Before the CSRF check, so that a browser that has lost its cookies is told to sign in.
    "tholos_site.middleware.SignInRequired",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tholos_site.middleware.owner_zone",
    "tholos_site.middleware.fragments",
    "tholos_site.middleware.ShowRefusals",
    "tholos_site.submissions.once",
]
ROOT_URLCONF = "tholos_site.urls"

# A wheel carries the templates inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_templates = _package / "templates" if (_package / "templates").is_dir() else _package.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "agents.views.context_processors.inbox_count",
            ],
        },
    }
]
FORM_RENDERER = "tholos_site.forms.Renderer"
# The longest note, as a browser encodes it in a form.
DATA_UPLOAD_MAX_MEMORY_SIZE = 13_000_000
STATIC_URL = "/static/"
# Swagger UI ships inside django-ninja. Listing that as an app would import it into every command.
STATICFILES_DIRS = [str(distribution("django-ninja").locate_file("ninja/static"))]
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = False

DATABASES = {"default": environment.database(env.str("DATABASE_URL", ""), THOLOS_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
HUEY = {"name": "tholos", "huey_class": "tholos_site.queue.create", "immediate": False, "results": False}

# These libraries log the addresses that they call, and a bot's or a channel's address holds its secret.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"nowhere": {"class": "logging.NullHandler"}},
    "loggers": {name: {"handlers": ["nowhere"], "propagate": False} for name in ("apprise", "urllib3")},
}

TIME_ZONE = environment.time_zone(env.str("TZ", ""))
USE_I18N = False

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += [name.strip() for name in env.list("THOLOS_ALLOWED_HOSTS", default=[])]
LOGIN_URL = "login"
# Cookies ignore ports, so the default name would collide with other Django sites on this computer.
SESSION_COOKIE_NAME = "tholos_session"
SESSION_COOKIE_AGE = 365 * 24 * 60 * 60
CSRF_COOKIE_HTTPONLY = True

if THOLOS_PROXY_URL:
    ALLOWED_HOSTS.append(urlsplit(THOLOS_PROXY_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [THOLOS_PROXY_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(THOLOS_PROXY_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
