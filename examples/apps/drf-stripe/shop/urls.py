from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import JsonResponse
from django.urls import include, path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
def sign_up(request):
    """Stands in for the site's own accounts, so it asks for no password."""
    user, _ = User.objects.get_or_create(username=request.POST["email"], email=request.POST["email"])
    login(request, user)
    return JsonResponse({"id": user.pk})


urlpatterns = [path("sign-up", sign_up), path("stripe/", include("drf_stripe.urls"))]
