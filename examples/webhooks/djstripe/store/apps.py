from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class StoreConfig(AppConfig):
    name = "store"

    def ready(self) -> None:
        import_module(settings.HANDLERS)
