"""/v1/account, /v1/balance and /v1/balance_transactions."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.refusals import Json, Reason, Unmodelled, shown
from paylab_provider.dialects.stripe import accounts, listing, params
from paylab_provider.dialects.stripe.endpoints import Endpoints, missing

TRANSACTION_FILTERS = params.each("currency source type", params.ID)

routes = Endpoints()


@routes.add("GET /v1/account")
@routes.add("GET /v1/accounts/<account_id>")
def retrieve_account(call: Call, values: Json, account_id: str | None = None) -> Json:
    account = accounts.account(call.ledger.origin.account)
    if account_id not in (None, account["id"]):
        raise Unmodelled(f"Stripe Connect, which the account {shown(account_id)} would need", Reason.NOT_FOUND)
    return account


@routes.add("GET /v1/balance")
def retrieve_balance(call: Call, values: Json) -> Json:
    return accounts.balance(call.ledger)


@routes.add("GET /v1/balance_transactions", {**listing.LIST, **TRANSACTION_FILTERS, "payout": params.unmodelled})
def list_transactions(call: Call, values: Json) -> Json:
    return listing.page(accounts.balance_transactions(call.ledger), values, TRANSACTION_FILTERS)


@routes.add("GET /v1/balance_transactions/<transaction_id>")
def retrieve_transaction(call: Call, values: Json, transaction_id: str) -> Json:
    for transaction in accounts.balance_transactions(call.ledger):
        if transaction["id"] == transaction_id:
            return transaction
    raise missing("balance transaction", transaction_id)
