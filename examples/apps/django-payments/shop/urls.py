"""The views that django-payments leaves to a site. Each makes one call to the library."""

from decimal import Decimal

from django.http import JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import include, path
from payments import RedirectNeeded

from shop.models import Payment


def create(request):
    payment = Payment.objects.create(variant="stripe", total=Decimal("10.00"), currency="USD")
    return JsonResponse({"id": payment.pk})


def pay(request, pk):
    try:
        get_object_or_404(Payment, pk=pk).get_form()
    except RedirectNeeded as redirect_to:
        return redirect(str(redirect_to))


def show(request, pk):
    return JsonResponse({"status": get_object_or_404(Payment, pk=pk).status})


def refund(request, pk):
    get_object_or_404(Payment, pk=pk).refund(Decimal(request.POST["amount"]))
    return show(request, pk)


urlpatterns = [
    path("payments/", include("payments.urls")),
    path("orders", create),
    path("orders/<int:pk>", show),
    path("orders/<int:pk>/pay", pay),
    path("orders/<int:pk>/refund", refund),
]
