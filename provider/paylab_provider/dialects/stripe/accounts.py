"""The account behind an API key, and its balance. The lab charges no fees, and money is available at once."""

from collections import Counter

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Refund, Transfer
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe.objects import digest, nulls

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
    return {
        "object": "balance",
        "available": [{"amount": total, "currency": currency} for currency, total in totals.items()],
        "pending": [{"amount": 0, "currency": currency} for currency in totals],
        "livemode": False,
    }


def balance_transactions(ledger: Ledger) -> list[Json]:
    """Newest first."""
    transfers: list[Transfer] = [*ledger.find(Charge), *ledger.find(Refund)]
    transfers.sort(key=lambda transfer: transfer.created)
    return [_balance_transaction(transfer) for transfer in reversed(transfers) if transfer.transaction]


def _balance_transaction(transfer: Transfer) -> Json:
    amount = transfer.paid if isinstance(transfer, Charge) else -transfer.amount
    return {
        "id": transfer.transaction,
        "object": "balance_transaction",
        "amount": amount,
        "available_on": transfer.created,
        "balance_type": "payments",
        "created": transfer.created,
        "currency": transfer.currency,
        "description": transfer.details.get("description"),
        "exchange_rate": None,
        "fee": 0,
        "fee_details": [],
        "net": amount,
        "reporting_category": transfer.kind,
        "source": transfer.id,
        "status": "available",
        "type": transfer.kind,
    }
