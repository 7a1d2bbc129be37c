"""Django's ORM with its pool. It writes values into the text of a statement, and `get_or_create` uses savepoints."""

import os

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import models, transaction
from django.http import HttpResponse
from django.urls import path
from events import IS_SOUND, entries_of, is_genuine
from psycopg.conninfo import conninfo_to_dict

login = conninfo_to_dict(os.environ["DATABASE_URL"])
database = {"ENGINE": "django.db.backends.postgresql", "NAME": login.pop("dbname"), "OPTIONS": {"pool": True}}
database |= {name.upper(): value for name, value in login.items()}
settings.configure(ALLOWED_HOSTS=["*"], DATABASES={"default": database}, ROOT_URLCONF=__name__)
application = get_wsgi_application()


class Applied(models.Model):
    change = models.TextField(primary_key=True)

    class Meta:
        app_label, db_table = "shop", "applied"


class Entry(models.Model):
    change = models.TextField()
    payment = models.TextField()
    order_id = models.TextField(null=True)
    account = models.TextField()
    amount = models.IntegerField()

    class Meta:
        app_label, db_table = "shop", "entries"


def is_new(change):
    if IS_SOUND:
        return Applied.objects.get_or_create(change=change)[1]
    return not Entry.objects.filter(change=change).exists()


def receive(request):
    if not is_genuine(request.body, request.headers.get("Stripe-Signature", "")):
        return HttpResponse(status=400)
    if entries := [Entry(None, *entry) for entry in entries_of(request.body)]:
        with transaction.atomic():
            if is_new(entries[0].change):
                Entry.objects.bulk_create(entries)
    return HttpResponse()


urlpatterns = [path("webhook", receive)]
waitress.serve(application, host="127.0.0.1", port=int(os.environ["PORT"]), threads=8)
