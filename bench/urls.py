from django.urls import path

from bench import views

urlpatterns = [path("runs/<int:pk>/scenario/", views.save_scenario, name="save_scenario")]
