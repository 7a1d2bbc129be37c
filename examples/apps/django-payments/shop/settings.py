import os

SECRET_KEY = "only-for-the-lab"
DEBUG = True
ROOT_URLCONF = "shop.urls"
INSTALLED_APPS = ["payments", "shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.environ["DATABASE_FILE"],
        # Handlers take turns, where SQLite's default would fail one of two simultaneous deliveries.
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20},
    }
}

SITE_URL = os.environ["SITE_URL"]
PAYMENT_HOST = SITE_URL.removeprefix("http://")
PAYMENT_MODEL = "shop.Payment"
PAYMENT_VARIANTS = {
    "stripe": (
        "payments.stripe.StripeProviderV3",
        {"api_key": os.environ["STRIPE_KEY"], "endpoint_secret": os.environ["WEBHOOK_SECRET"]},
    )
}
