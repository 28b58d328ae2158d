"""Views of each kind, behind Django's check of CSRF tokens."""

from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.urls import path, re_path
from django.views import View
from django.views.decorators.http import require_POST


def index(request):
    return HttpResponse('<form method=post action="7/vote/"><input type=radio name=choice value=a>'
                        f"<input type=hidden name=csrfmiddlewaretoken value={get_token(request)}>")


@require_POST
def vote(request, number):
    return HttpResponse(request.POST["choice"])


class Archive(View):
    def get(self, request, year):
        return HttpResponse(year)

    def delete(self, request, year):
        return HttpResponse(status=204)


urlpatterns = [
    path("", index),
    path("<int:number>/vote/", vote),
    re_path(r"^archive/(?P<year>[0-9]{4})/$", Archive.as_view()),
]
