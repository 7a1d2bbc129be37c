from django.http import HttpResponse
from django.urls import include, path

urlpatterns = [
    path("healthz", lambda _: HttpResponse("ok")),
    path("stripe/", include("djstripe.urls", namespace="djstripe")),
]
