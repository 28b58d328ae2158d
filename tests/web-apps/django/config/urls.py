from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", lambda request: RedirectView.as_view(url="/polls/")(request)),
    path("polls/", include("polls.urls")),
]
