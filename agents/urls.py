from django.urls import path

from agents.views import servers

urlpatterns = [
    path("settings/", servers.settings, name="settings"),
    path("models/offer/", servers.model_offer, name="model_offer"),
    path("models/offer/accept/", servers.accept_offer, name="model_offer_accept"),
    path("models/detect/", servers.detect, name="model_detect"),
    path("models/add/", servers.add_found, name="model_add_found"),
    path("models/<int:pk>/download/", servers.download, name="model_download"),
    path("models/<int:pk>/test/", servers.test, name="model_test"),
    path("models/<int:pk>/default/", servers.make_default, name="model_make_default"),
    path("models/<int:pk>/json-mode/", servers.set_json_mode, name="model_json_mode"),
]
