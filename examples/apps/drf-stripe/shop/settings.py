import os

SECRET_KEY = "only-for-the-lab"
DEBUG = True
ROOT_URLCONF = "shop.urls"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "rest_framework",
    "drf_stripe",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.environ["DATABASE_FILE"],
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20},
    }
}

DRF_STRIPE = {
    "STRIPE_API_SECRET": os.environ["STRIPE_KEY"],
    "STRIPE_WEBHOOK_SECRET": os.environ["WEBHOOK_SECRET"],
    "FRONT_END_BASE_URL": os.environ["SITE_URL"],
    "NEW_USER_FREE_TRIAL_DAYS": 7,
}
