from django.contrib import admin
from django.urls import include, path

from tholos_site import views

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("login/", views.login, name="login"),
    path("logout/", views.logout, name="logout"),
    path("inbox-count/", views.inbox_count, name="inbox_count"),
    path("admin/", admin.site.urls),
    path("settings/", include("agents.notify.urls")),
    path("", include("workspace.urls")),
    path("", include("agents.urls")),
    path("", include("bench.urls")),
]
