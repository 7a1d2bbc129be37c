import os
import secrets

import dj_database_url

SECRET_KEY = secrets.token_hex()
DEBUG = True
ALLOWED_HOSTS = ["localhost"]
ROOT_URLCONF = "store.urls"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "djstripe", "store"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": dj_database_url.config()}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Handlers take turns, where SQLite's default would fail one of two simultaneous deliveries.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 20}
# Tables are made straight from the models, in seconds. Replaying dj-stripe's migrations takes over a minute.
MIGRATION_MODULES = dict.fromkeys(["auth", "contenttypes", "djstripe", "store"])

STRIPE_LIVE_MODE = False
STRIPE_TEST_SECRET_KEY = os.environ["STRIPE_KEY"]
STRIPE_API_HOST = os.environ["STRIPE_URL"]
DJSTRIPE_FOREIGN_KEY_TO_FIELD = "id"
HANDLERS = os.environ.get("HANDLERS", "store.sound")
