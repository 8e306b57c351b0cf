from django.urls import path

from agents.notify import views

urlpatterns = [
    path("notices/", views.notices, name="notices"),
    path("telegram/add/", views.add_bot, name="bot_add"),
    path("telegram/code/", views.renew_code, name="bot_code"),
    path("channels/add/", views.add, name="channel_add"),
    path("channels/<int:pk>/change/", views.change, name="channel_change"),
    path("channels/<int:pk>/test/", views.test, name="channel_test"),
    path("channels/<int:pk>/remove/", views.remove, name="channel_remove"),
]
