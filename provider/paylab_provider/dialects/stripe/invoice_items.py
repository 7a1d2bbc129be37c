"""/v1/invoiceitems."""

from paylab_provider.core import fields
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, WrongState, invalid
from paylab_provider.dialects.stripe import catalog, crud, invoice_lines, invoice_status, params, payers, pricing
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.resources import Invoice, InvoiceItem, Price, Product, Subscription

AMOUNTS = ("amount", "unit_amount", "unit_amount_decimal")
PRICES = ("price", "price_data", "pricing", "_price")
# What a subscription's `add_invoice_items` takes.
ADDED = {
    **params.METADATA,
    **params.picked(catalog.PRICED, ["price", "price_data", "quantity"]),
    **each("discounts period tax_rates", unmodelled),
    "discountable": params.boolean,
}
UPDATE = {
    **ADDED,
    **each("amount unit_amount", params.SIGNED_AMOUNT),
    **each("tax_behavior tax_code", ignored),
    **each("invoicing_rules quantity_decimal", unmodelled),
    "description": params.TEXT,
    "period": params.hash_of(each("end start", params.TIME), ["end", "start"]),
    "pricing": params.hash_of({"price": params.ID}, ["price"]),
    "unit_amount_decimal": params.signed_decimal,
}
CREATE = {
    **UPDATE,
    **each("customer invoice subscription", params.ID),
    "currency": fields.currency,
    "customer_account": unmodelled,
}


def _prepare(ledger: Ledger, item: InvoiceItem, values: Json) -> None:
    customer, now_s = payers.named_customer(ledger, item["customer"]), ledger.store.now_s()
    invoice = _draft_of(ledger, item)
    subscription = fetch(ledger, Subscription, item["subscription"], "subscription") if item["subscription"] else None
    (params.exactly_one if "customer" in values else params.at_most_one)(values, *AMOUNTS, *PRICES)
    if "amount" in values and values.get("quantity", 1) != 1:
        raise invalid("You may only specify one of these parameters: amount, quantity", param="amount")
    if given := params.picked(values, AMOUNTS):
        currency = item["currency"] or (invoice or subscription or customer)["currency"] or "usd"
        (unit,) = given.values()
        item["price"] = catalog.one_off_price(ledger, item["description"] or "One-off item", currency, str(unit)).id
        item["quantity"] = 1 if "amount" in values else item["quantity"]
    elif any(values.get(name) for name in PRICES):
        item["price"] = catalog.named_price(ledger, values.get("pricing") or values, "").id
    price = ledger.load(Price, item["price"])
    if price["recurring"] and not item["proration"]:
        raise invalid(
            "The price specified is set to `type=recurring` but this field only accepts prices with `type=one_time`.",
            param="price",
        )
    if not item["proration"] or given:
        item["amount"] = pricing.cost(price, item["quantity"])
    if abs(item["amount"]) > fields.MAX_AMOUNT_MINOR:
        raise invalid(f"The amount must be no more than {fields.MAX_AMOUNT_MINOR:,}", code="amount_too_large")
    if invoice and not invoice["_lines"] and not invoice["_has_currency"]:
        invoice["currency"] = price["currency"]
    for owner in filter(None, (invoice, subscription)):
        if (owner["customer"], owner["currency"]) != (customer.id, price["currency"]):
            raise invalid(f"The item must have the customer and the currency of its {owner.noun}", param=owner.noun)
    item["currency"], item["period"] = price["currency"], item["period"] or {"start": now_s, "end": now_s}
    if item.details.get("discountable") is None:
        item["discountable"] = item["amount"] >= 0
    if not given and not item["description"]:
        item["description"] = ledger.load(Product, price["product"])["name"]
    if invoice:
        _add_up(ledger, invoice)


def _draft_of(ledger: Ledger, item: InvoiceItem) -> Invoice | None:
    invoice = fetch(ledger, Invoice, item["invoice"], "invoice") if item["invoice"] else None
    if invoice and invoice["status"] != "draft":
        raise WrongState("The invoice is no longer editable, so neither are its items", code="invoice_not_editable")
    return invoice


def _add_up(ledger: Ledger, invoice: Invoice) -> None:
    invoice_lines.add_up(ledger, invoice)
    invoice_status.save(ledger, invoice, "invoice.updated")


def _take_off_invoice(ledger: Ledger, item: InvoiceItem) -> None:
    if invoice := _draft_of(ledger, item):
        item["invoice"] = None
        ledger.store.put(item)
        _add_up(ledger, invoice)


routes = Endpoints()

ITEMS = crud.Crud(routes, "/v1/invoiceitems", InvoiceItem, lambda _: ["invoiceitem"], _prepare)
ITEMS.creates(CREATE, ["customer"])
ITEMS.updates(UPDATE)
ITEMS.deletes(_take_off_invoice)
ITEMS.retrieves()
ITEMS.lists(
    each("customer invoice", params.ID),
    {"pending": params.boolean, "customer_account": unmodelled},
    lambda item, values: values.get("pending") in (None, item["invoice"] is None),
)
