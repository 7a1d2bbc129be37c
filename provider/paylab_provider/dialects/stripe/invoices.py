"""/v1/invoices and /v1/invoice_payments."""

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Payment
from paylab_provider.core.refusals import Json, Reason, Refusal, WrongState, invalid
from paylab_provider.dialects.stripe import (
    announcements,
    billing_objects,
    coupons,
    crud,
    invoice_lines,
    invoice_status,
    listing,
    method_types,
    params,
    payers,
    pricing,
    subscription_terms,
    subscriptions,
    versions,
)
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch, missing
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.query import Kind
from paylab_provider.dialects.stripe.resources import Invoice, InvoiceItem, Subscription
from paylab_provider.dialects.stripe.versions import Difference

ADVANCE = {"auto_advance": params.boolean}
UPDATE = {
    **ADVANCE,
    **params.METADATA,
    **params.NO_TAX,
    **subscriptions.COLLECTION,
    **each("default_payment_method default_source description footer number statement_descriptor", params.TEXT),
    **each("automatically_finalizes_at due_date effective_at", params.unsettable(params.TIME)),
    **each("account_tax_ids payment_settings rendering rendering_options shipping_details", ignored),
    **each(
        "application_fee_amount billing default_tax_rates issuer on_behalf_of shipping_cost tax_percent transfer_data",
        unmodelled,
    ),
    "custom_fields": params.array_of(params.hash_of(each("name value", params.ID), ["name", "value"])),
    "discounts": coupons.DISCOUNTS["discounts"],
}
ONLY_IN_A_DRAFT = {
    "automatically_finalizes_at",
    "collection_method",
    "days_until_due",
    "discounts",
    "due_date",
    "number",
}
OWNERS = each("customer subscription", params.ID)
CREATE = {
    **UPDATE,
    **OWNERS,
    **each("customer_account from_invoice", unmodelled),
    "currency": fields.currency,
    "pending_invoice_items_behavior": params.choice("exclude include include_and_require"),
}
PAY = {
    **each("payment_method source", params.ID),
    **each("off_session paid_out_of_band", params.boolean),
    "forgive": params.FALSE_ONLY,
    "mandate": unmodelled,
}
PAYMENT_FILTERS = {
    **each("invoice status", params.ID),
    "payment": params.hash_of(each("payment_intent payment_record type", params.ID), ["type"]),
}


def _prepare(ledger: Ledger, invoice: Invoice, values: Json) -> None:
    if invoice["status"] != "draft" and values.keys() & ONLY_IN_A_DRAFT:
        raise WrongState("Finalized invoices can't be updated in this way", code="invoice_not_editable")
    params.at_most_one(values, "days_until_due", "due_date")
    if values.get("days_until_due") is not None:
        invoice["due_date"] = ledger.store.now_s() + values["days_until_due"] * pricing.DAY_S
    if values.get("collection_method") == "charge_automatically" and not values.keys() & {"days_until_due", "due_date"}:
        invoice["due_date"] = None
    if (invoice["collection_method"] == "send_invoice") != bool(invoice["due_date"]):
        raise invalid("A due date goes with a collection_method of send_invoice, and no other", param="days_until_due")
    for name in ("default_payment_method", "default_source"):
        if values.get(name):
            subscription_terms.saved_method(ledger, invoice["customer"], values[name], name)
    if invoice["status"] == "draft":
        coupons.apply(ledger, invoice, values if "customer" not in values else {})
        invoice_lines.add_up(ledger, invoice)
    invoice_status.save(ledger, invoice, "invoice.created" if "customer" in values else "invoice.updated")


def _delete_draft(ledger: Ledger, invoice: Invoice) -> None:
    invoice_status.require(invoice, "delete", "draft")
    if invoice["billing_reason"] != "manual":
        raise WrongState("You can't delete invoices created by subscriptions.")
    for item in ledger.find(InvoiceItem, **{"details.invoice": invoice.id}):
        announcements.delete(ledger, item)
    announcements.save(ledger, invoice, "invoice.deleted")


routes = Endpoints()

INVOICES = crud.Crud(routes, "/v1/invoices", Invoice, prepare=_prepare)
INVOICES.updates(UPDATE)
INVOICES.deletes(_delete_draft)
INVOICES.retrieves()
INVOICES.lists(
    {**OWNERS, **each("collection_method status", params.ID)},
    {"due_date": listing.time_range, "customer_account": unmodelled},
    lambda invoice, values: listing.is_within(invoice["due_date"], values.get("due_date")),
)
INVOICES.searches(
    {"total": Kind.NUMERIC, **dict.fromkeys(("currency", "customer", "number", "status", "subscription"), Kind.TOKEN)}
)


@routes.add("POST /v1/invoices", CREATE)
def create(call: Call, values: Json) -> Invoice:
    ledger = call.ledger
    customer_id, subscription = owners(ledger, values)
    usual = "exclude" if Difference.INVOICES_START_EMPTY.applies_to(versions.of_request()) else "include_and_require"
    behavior = values.get("pending_invoice_items_behavior") or usual
    items = invoice_lines.pending_items(ledger, customer_id)
    if subscription:
        values["currency"] = subscription["currency"]
        items = [each for each in items if each["subscription"] == subscription.id]
    elif behavior == "exclude":
        items = []
    if behavior == "include_and_require" and not items:
        noun = "subscription" if subscription else "customer"
        raise WrongState(f"Nothing to invoice for {noun}", code=f"invoice_no_{noun}_line_items")
    values["customer"] = customer_id
    invoice = invoice_lines.draft(ledger, values, items, _has_currency="currency" in values)
    _prepare(ledger, invoice, values)
    return invoice


@routes.add("POST /v1/invoices/<invoice_id>/finalize", ADVANCE)
def finalize(call: Call, values: Json, invoice_id: str) -> Invoice:
    invoice = fetch(call.ledger, Invoice, invoice_id)
    invoice.details |= values
    if invoice["auto_advance"] and invoice["collection_method"] == "charge_automatically":
        invoice["next_payment_attempt"] = call.ledger.store.now_s() + invoice_status.DRAFT_S
    invoice_status.finalize(call.ledger, invoice)
    return invoice


@routes.add("POST /v1/invoices/<invoice_id>/pay", PAY)
def pay(call: Call, values: Json, invoice_id: str) -> Invoice:
    ledger, invoice = call.ledger, fetch(call.ledger, Invoice, invoice_id)
    if invoice["status"] == "paid":
        raise WrongState("Invoice is already paid")
    invoice_status.require(invoice, "pay", "draft", "open", "uncollectible")
    if invoice["status"] == "draft":
        invoice_status.finalize(ledger, invoice)
    if invoice["status"] == "paid":
        return invoice
    if values.get("paid_out_of_band"):
        invoice["paid_out_of_band"] = True
        invoice_status.settle(ledger, invoice)
        return invoice
    named = values.get("payment_method") or values.get("source")
    method_id = method_types.named_method(ledger, named, "payment_method").id if named else None
    if not method_id and not invoice_status.default_method(
        ledger, invoice, invoice_status.subscription_of(ledger, invoice)
    ):
        raise invalid("There is no `default_payment_method` set on this Customer or Invoice.", status=402)
    charge = invoice_status.collect(call, invoice, method_id, off_session=values.get("off_session", True))
    if not charge:
        message = "This payment requires additional user action before it can be completed successfully."
        raise Refusal(Reason.DECLINED, message, code="invoice_payment_intent_requires_action")
    payers.raise_if_declined(ledger, ledger.load(Payment, charge.payment), charge)
    return invoice


@routes.add("POST /v1/invoices/<invoice_id>/void")
def void(call: Call, values: Json, invoice_id: str) -> Invoice:
    invoice_status.void(call.ledger, invoice := fetch(call.ledger, Invoice, invoice_id))
    return invoice


@routes.add("POST /v1/invoices/<invoice_id>/mark_uncollectible")
def mark_uncollectible(call: Call, values: Json, invoice_id: str) -> Invoice:
    invoice_status.mark_uncollectible(call.ledger, invoice := fetch(call.ledger, Invoice, invoice_id))
    return invoice


@routes.add("POST /v1/invoices/<invoice_id>/send")
def send(call: Call, values: Json, invoice_id: str) -> Invoice:
    invoice = fetch(call.ledger, Invoice, invoice_id)
    if invoice["collection_method"] != "send_invoice":
        raise WrongState("You can only manually send an invoice if its collection method is 'send_invoice'.")
    if invoice["status"] == "draft":
        invoice_status.finalize(call.ledger, invoice)
    invoice_status.save(call.ledger, invoice, "invoice.sent")
    return invoice


@routes.add("GET /v1/invoices/<invoice_id>/lines", listing.PAGING)
def list_lines(call: Call, values: Json, invoice_id: str) -> Json:
    return listing.page(
        billing_objects.render(call.ledger.store, fetch(call.ledger, Invoice, invoice_id))["lines"]["data"], values
    )


@routes.add("GET /v1/invoice_payments", listing.LIST | PAYMENT_FILTERS)
def list_payments(call: Call, values: Json) -> Json:
    wanted = (values.get("payment") or {}).items()
    return listing.page(
        _payments(call.ledger), values, ["invoice", "status"], lambda item: bool(wanted <= item["payment"].items())
    )


@routes.add("GET /v1/invoice_payments/<payment_id>")
def retrieve_payment(call: Call, values: Json, payment_id: str) -> Json:
    for payment in _payments(call.ledger):
        if payment["id"] == payment_id:
            return payment
    raise missing("invoice_payment", payment_id)


def _payments(ledger: Ledger) -> list[Json]:
    return [
        each
        for invoice in reversed(ledger.find(Invoice))
        for each in billing_objects.invoice_payments(ledger.store, invoice)
    ]


def owners(ledger: Ledger, values: Json) -> tuple[str, Subscription | None]:
    if "subscription" not in values:
        if "customer" not in values:
            raise invalid("You must either provide a `customer` or a `subscription`.")
        return payers.named_customer(ledger, values["customer"]).id, None
    subscription = fetch(ledger, Subscription, values["subscription"], "subscription")
    if values.get("customer", subscription["customer"]) != subscription["customer"]:
        raise invalid("The subscription belongs to another customer", param="subscription")
    return subscription["customer"], subscription
