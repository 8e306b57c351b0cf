from django.contrib import admin
from django.urls import include, path, re_path

from tholos_site import views
from tholos_site.api import entry
from tholos_site.data.views import keep_detail
from tholos_site.mcp_server import views as mcp_views

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("login/", views.login, name="login"),
    path("logout/", views.logout, name="logout"),
    path("inbox-count/", views.inbox_count, name="inbox_count"),
    path("settings/detail/", keep_detail, name="keep_detail"),
    path("api/docs", entry.docs, name="api_docs"),
    re_path(r"^api/(?P<path>[\s\S]*)$", entry.serve, name="api"),
    re_path(r"^mcp/?$", mcp_views.serve, name="mcp"),
    path("admin/", admin.site.urls),
    path("", include("workspace.urls")),
    path("", include("agents.urls")),
    path("", include("bench.urls")),
    path("", include("training.urls")),
]
