import os
from typing import Any

from django.core.management import BaseCommand, call_command
from djstripe.models import WebhookEndpoint


class Command(BaseCommand):
    help = "Make the tables, and the endpoint that holds the webhook secret."

    def handle(self, *_: Any, **__: Any) -> None:
        call_command("migrate", run_syncdb=True, verbosity=0)
        WebhookEndpoint.objects.create(
            id="we_store",
            djstripe_uuid="00000000-0000-4000-8000-000000000001",
            secret=os.environ["WEBHOOK_SECRET"],
            enabled_events=["*"],
            status="enabled",
            livemode=False,
        )
