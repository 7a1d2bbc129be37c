from django.conf import settings
from payments.models import BasePayment


class Payment(BasePayment):
    def get_success_url(self):
        return f"{settings.SITE_URL}/orders/{self.pk}"

    get_failure_url = get_success_url
