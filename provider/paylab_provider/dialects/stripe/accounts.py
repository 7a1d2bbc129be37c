"""The account behind an API key, and its balance. The lab charges no fees, and money is available at once."""

from collections import Counter

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Record, Refund, Transfer
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe.resources import Dispute
from paylab_provider.dialects.stripe.shapes import digest, nulls

OPENED_AT_S = 1_700_000_000


def account_id(name: str) -> str:
    return f"acct_1{digest(name, 15)}"


def account(name: str) -> Json:
    profile = nulls("mcc minority_owned_business_designation support_address support_email support_phone support_url")
    return {
        "id": account_id(name),
        "object": "account",
        "business_profile": profile | {"name": name, "url": None},
        "business_type": "company",
        "capabilities": {"card_payments": "active"},
        "charges_enabled": True,
        "country": "US",
        "created": OPENED_AT_S,
        "default_currency": "usd",
        "details_submitted": True,
        "email": None,
        "metadata": {},
        "payouts_enabled": True,
        "settings": {
            "branding": nulls("icon logo primary_color secondary_color"),
            "card_payments": nulls(
                "statement_descriptor_prefix statement_descriptor_prefix_kana statement_descriptor_prefix_kanji"
            ),
            "dashboard": {"display_name": name, "timezone": "Etc/UTC"},
            "payments": nulls(
                "statement_descriptor statement_descriptor_kana statement_descriptor_kanji "
                "statement_descriptor_prefix_kana statement_descriptor_prefix_kanji"
            ),
        },
        "type": "standard",
    }


def balance(ledger: Ledger) -> Json:
    totals = Counter({"usd": 0})
    for charge in ledger.find(Charge):
        totals[charge.currency] += charge.paid - charge.refunded
    for entry in _adjustments(ledger):
        totals[entry["currency"]] += entry["amount"]
    return {
        "object": "balance",
        "available": [{"amount": total, "currency": currency} for currency, total in totals.items()],
        "pending": [{"amount": 0, "currency": currency} for currency in totals],
        "livemode": False,
    }


def balance_transactions(ledger: Ledger) -> list[Json]:
    """Newest first."""
    transfers: list[Transfer] = [*ledger.find(Charge), *ledger.find(Refund)]
    entries = [*(_of_transfer(transfer) for transfer in transfers if transfer.transaction), *_adjustments(ledger)]
    return sorted(entries, key=lambda entry: entry["created"])[::-1]


def _adjustments(ledger: Ledger) -> list[Json]:
    return [dict(entry) for dispute in ledger.find(Dispute) for entry in dispute["balance_transactions"]]


def _of_transfer(transfer: Transfer) -> Json:
    amount = transfer.paid if isinstance(transfer, Charge) else -transfer.amount
    entry = transaction(str(transfer.transaction), transfer, amount, transfer.currency, transfer.created)
    return entry | {"reporting_category": transfer.kind, "type": transfer.kind}


def transaction(transaction_id: str, source: Record, amount: int, currency: str, created_s: int) -> Json:
    """A balance transaction, less its type and its category."""
    return {
        "id": transaction_id,
        "object": "balance_transaction",
        "amount": amount,
        "available_on": created_s,
        "balance_type": "payments",
        "created": created_s,
        "currency": currency,
        "description": source.details.get("description"),
        "exchange_rate": None,
        "fee": 0,
        "fee_details": [],
        "net": amount,
        "source": source.id,
        "status": "available",
    }
