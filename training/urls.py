from django.urls import path

from training import views

urlpatterns = [path("runs/<int:pk>/good/", views.run_good, name="run_good")]
