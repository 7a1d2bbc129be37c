"""Tools that charge a card. Each stores a provider key for the caller's key, and commits it before it pays."""

import hashlib
import uuid

import requests
from flask import Flask, request
from psycopg.types.json import Jsonb
from shop import Db, connect
from stripe_api import Json, create_payment, fetch_payment

Intent = tuple[Json, str, str | None]
OUTCOMES = {"succeeded": "succeeded", "processing": "pending", "requires_action": "pending"}


class Tool:
    """An error that nothing catches is answered with 500, which tells the caller that the outcome is unknown."""

    def start(self, app: Flask) -> None:
        app.post("/charges")(self.charge)

    def charge(self) -> Json:
        asked = request.get_json()
        # A hash, since PostgreSQL can index neither a very long text nor one with a NUL.
        key = hashlib.sha256(asked["key"].encode()).hexdigest()
        terms = {name: asked[name] for name in ("amount", "currency", "payment_method")}
        with connect() as db:
            first_terms, provider_key, payment = self.claim(db, key, terms)
        if first_terms != terms:
            return {"outcome": "conflict"}
        try:
            made = fetch_payment(payment) if payment else create_payment(provider_key, terms)
        except requests.HTTPError as error:
            return {"outcome": "failed" if error.response.status_code == 402 else "unknown"}
        except requests.RequestException:
            return {"outcome": "unknown"}
        with connect() as db:
            db.execute("update intents set payment = %s where key = %s", [made["id"], key])
        return {"outcome": OUTCOMES.get(made["status"], "failed")}

    def claim(self, db: Db, key: str, terms: Json) -> Intent:
        """Whichever call inserts the row, all of them go on with the provider key that is in it."""
        self.insert(db, key, terms)
        [intent] = self.find(db, key)
        return intent

    def insert(self, db: Db, key: str, terms: Json) -> Intent:
        provider_key = str(uuid.uuid4())
        db.execute("insert into intents values (%s, %s, %s) on conflict do nothing", [key, Jsonb(terms), provider_key])
        return terms, provider_key, None

    def find(self, db: Db, key: str) -> list[Intent]:
        return db.execute("select terms, provider_key, payment from intents where key = %s", [key]).fetchall()


class ToolChecksThenActs(Tool):
    """Flawed: two copies of a call both find no row, and each pays under the provider key that it has made."""

    def claim(self, db: Db, key: str, terms: Json) -> Intent:
        found = self.find(db, key)
        return found[0] if found else self.insert(db, key, terms)
