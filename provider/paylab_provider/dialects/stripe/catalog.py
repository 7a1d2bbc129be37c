"""/v1/products, /v1/prices and /v1/plans. A plan is a recurring price under older names."""

from typing import Any

from paylab_provider.core import fields
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, WrongState, invalid, missing_param
from paylab_provider.dialects.stripe import announcements, billing_objects, crud, params, versions
from paylab_provider.dialects.stripe.crud import Crud
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch, missing
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.query import Kind
from paylab_provider.dialects.stripe.resources import Price, Product
from paylab_provider.dialects.stripe.shapes import nulls

# Three years.
MAX_INTERVAL_COUNTS = {"day": 1095, "week": 156, "month": 36, "year": 3}
UNIT = params.integer(0, fields.MAX_AMOUNT_MINOR)
ACTIVE = {"active": params.boolean}
PRODUCT_DATA = {
    **ACTIVE,
    **params.METADATA,
    **each("id name", params.ID),
    **each("description statement_descriptor tax_code unit_label", params.TEXT),
    "images": params.array_of(params.ID),
    "tax_details": ignored,
}
RECURRING = {
    "interval": fields.one_of(*MAX_INTERVAL_COUNTS),
    "interval_count": params.integer(1, 1095),
    "trial_period_days": params.unsettable(params.integer(0, 730)),
    "usage_type": params.choice("licensed metered"),
    "aggregate_usage": params.choice("last_during_period last_ever max sum"),
    "meter": unmodelled,
}
AMOUNTS = {"unit_amount": UNIT, "unit_amount_decimal": params.decimal}
TIER = {
    **AMOUNTS,
    "flat_amount": UNIT,
    "flat_amount_decimal": unmodelled,
    "up_to": lambda value, name: None if value == "inf" else params.AMOUNT(value, name),
}
TIERS = {
    "billing_scheme": params.choice("per_unit tiered"),
    "tiers": params.array_of(params.hash_of(TIER, ["up_to"])),
    "tiers_mode": params.choice("graduated volume"),
}
TRANSFORM = params.hash_of({"divide_by": params.AMOUNT, "round": fields.one_of("down", "up")}, ["divide_by", "round"])
LABELS = {**ACTIVE, **params.METADATA, "nickname": params.TEXT}
TAX_BEHAVIOR = {"tax_behavior": params.choice("exclusive inclusive unspecified")}
PRICE_UPDATE = {
    **LABELS,
    **TAX_BEHAVIOR,
    "lookup_key": params.TEXT,
    "transfer_lookup_key": params.boolean,
    "currency_options": unmodelled,
}
INLINE = {
    **AMOUNTS,
    **TAX_BEHAVIOR,
    **params.METADATA,
    **each("currency_options custom_unit_amount", unmodelled),
    "currency": fields.currency,
    "product": params.ID,
    "product_data": params.hash_of(PRODUCT_DATA, ["name"]),
    "recurring": params.hash_of(RECURRING, ["interval"]),
}
PRICE_DATA = params.hash_of(INLINE, ["currency"])
# How an item of a subscription, an invoice or a session names its price.
PRICED = {**each("plan price", params.ID), "price_data": PRICE_DATA, "quantity": params.integer(0, 999_999)}
PRODUCT = {
    **PRODUCT_DATA,
    **each("attributes", params.array_of(params.ID)),
    **each("caption deactivate_on package_dimensions", ignored),
    **each("features marketing_features", params.array_of(params.hash_of({"name": params.ID}, ["name"]))),
    "shippable": params.boolean,
    "url": params.TEXT,
}
PLAN_NAMES = {"amount": "unit_amount", "amount_decimal": "unit_amount_decimal", "transform_usage": "transform_quantity"}


def _product_or_data(value: Any, name: str) -> Any:
    return params.read(value, PRODUCT_DATA, ["name"], name) if isinstance(value, dict) else params.ID(value, name)


PLAN = {
    **LABELS,
    **RECURRING,
    **TIERS,
    **each("id name statement_descriptor", params.ID),
    "amount": UNIT,
    "amount_decimal": params.decimal,
    "currency": fields.currency,
    "product": _product_or_data,
    "transform_usage": TRANSFORM,
}


def named_price(ledger: Ledger, item: Json, within: str) -> Price:
    """The price that an item names or describes. One that it describes is made, and is not for use elsewhere."""
    # A session checked its prices when it was made, and keeps them even if they are no longer on sale.
    if "_price" in item:
        return ledger.load(Price, item["_price"])
    params.at_most_one(item, "plan", "price", "price_data")
    if item.get("price_data"):
        price = crud.new(ledger, Price, item["price_data"], active=False, _is_inline=True)
        _prepare_price(ledger, price, item["price_data"])
        ledger.store.put(price)
        return price
    noun = "plan" if "plan" in item else "price"
    param = f"{within}[{noun}]" if within else noun
    if noun not in item:
        raise missing_param(param)
    found = [price for price in ledger.find(Price, id=item[noun]) if not price["_deleted"]]
    if not found:
        raise missing(noun, item[noun], param)
    if not found[0]["active"]:
        raise invalid("The price specified is inactive. This field only accepts active prices.", param=param)
    return found[0]


def one_off_price(ledger: Ledger, name: str, currency: str, unit_amount_decimal: str) -> Price:
    """Stripe gives even a bare amount a price and a product, which no list shows."""
    product = crud.new(ledger, Product, {"name": name}, active=False, updated=ledger.store.now_s(), _is_inline=True)
    data = {"currency": currency, "product": product.id, "unit_amount_decimal": unit_amount_decimal}
    return named_price(ledger, {"price_data": data}, "")


def _amounts(values: Json) -> Json:
    params.at_most_one(values, *AMOUNTS)
    text = values.get("unit_amount_decimal") or (str(values["unit_amount"]) if "unit_amount" in values else None)
    return {"unit_amount": int(text) if text and "." not in text else None, "unit_amount_decimal": text}


def _prepare_price(ledger: Ledger, price: Price, values: Json) -> None:
    if "currency" in values:
        _define_price(ledger, price, values)
    for other in ledger.find(Price) if values.get("lookup_key") else ():
        if other is not price and other["lookup_key"] == price["lookup_key"] and not other["_deleted"]:
            if not values.get("transfer_lookup_key"):
                raise invalid(f"A price (`{other.id}`) already uses that lookup key.", param="lookup_key")
            other["lookup_key"] = None
            announcements.save(ledger, other, "price.updated")


def _define_price(ledger: Ledger, price: Price, values: Json) -> None:
    params.exactly_one(values, "product", "product_data")
    if values.get("product_data"):
        price["product"] = PRODUCTS.make(ledger, values["product_data"]).id
    fetch(ledger, Product, price["product"], "product")
    price.details |= _amounts(values)
    if price["billing_scheme"] == "tiered":
        tiers = [{"flat_amount": None} | tier | _amounts(tier) for tier in values.get("tiers") or () if tier]
        tops = [tier["up_to"] for tier in tiers]
        if not price["tiers_mode"] or tops != [*sorted(set(filter(None, tops))), None] or price["unit_amount_decimal"]:
            raise invalid(
                "A tiered price has a tiers_mode, rising tiers that end in `inf`, and no amount", param="tiers"
            )
        price["_tiers"] = tiers
    elif values.get("tiers") or price["unit_amount_decimal"] is None:
        raise invalid(
            "Prices require an `unit_amount` or `unit_amount_decimal` parameter to be set.", code="parameter_missing"
        )
    if given := values.get("recurring"):
        recurring = nulls("aggregate_usage meter trial_period_days") | {"interval_count": 1, "usage_type": "licensed"}
        price["type"] = "recurring"
        price["recurring"] = recurring | {name: value for name, value in given.items() if value}
        if price["recurring"]["interval_count"] > MAX_INTERVAL_COUNTS[given["interval"]]:
            raise invalid("The billing period cannot be longer than three years", param="recurring[interval_count]")


def _prepare_plan(ledger: Ledger, price: Price, values: Json) -> None:
    if "currency" not in values:
        price["recurring"] = price["recurring"] | params.picked(values, RECURRING)
        if "product" in values:
            fetch(ledger, Product, values["product"], "product")
        return
    renamed = {PLAN_NAMES.get(name, name): value for name, value in values.items()}
    renamed["recurring"] = params.picked(values, RECURRING)
    if "name" in values:
        if versions.Difference.PLANS_HAVE_PRODUCTS.applies_to(versions.of_request()):
            raise invalid("Received unknown parameter: name", param="name", code="parameter_unknown")
        renamed["product"] = params.picked(values, ["name", "statement_descriptor"])
    if isinstance(renamed.get("product"), dict):
        renamed["product_data"] = renamed.pop("product")
    amend(price, renamed, Price.members)
    _define_price(ledger, price, renamed)


def _prepare_product(ledger: Ledger, product: Product, values: Json) -> None:
    product["updated"] = ledger.store.now_s()
    if "features" in values:
        product["marketing_features"] = values["features"]
    if data := values.get("default_price_data"):
        product["default_price"] = PRICES.make(ledger, data | {"product": product.id}).id
    if (
        values.get("default_price")
        and fetch(ledger, Price, values["default_price"], "default_price")["product"] != product.id
    ):
        raise invalid("The price belongs to another product", param="default_price")


def _require_no_prices(ledger: Ledger, product: Product) -> None:
    if any(price["product"] == product.id and not price["_deleted"] for price in ledger.find(Price)):
        raise WrongState("This product cannot be deleted because it has one or more user-created prices.")


def _keep_price(price: Json, values: Json) -> bool:
    recurring = (values.get("recurring") or {}).items() <= (price["recurring"] or {}).items()
    return recurring and price["lookup_key"] in (values.get("lookup_keys") or [price["lookup_key"]])


def _price_topics(price: Price) -> list[str]:
    return ["plan", "price"] if price["recurring"] else ["price"]


routes = Endpoints()

PRODUCTS = Crud(routes, "/v1/products", Product, lambda _: ["product"], _prepare_product)
PRODUCTS.creates({**PRODUCT, "default_price_data": PRICE_DATA, "type": params.choice("good service")}, ["name"])
PRODUCTS.updates({name: field for name, field in PRODUCT.items() if name != "id"} | {"default_price": params.TEXT})
PRODUCTS.deletes(_require_no_prices)
PRODUCTS.retrieves()
PRODUCTS.lists(
    {**ACTIVE, "shippable": params.boolean, **each("type url", params.ID)},
    {"ids": params.array_of(params.ID)},
    lambda product, values: product["id"] in (values.get("ids") or [product["id"]]),
)
PRODUCTS.searches(
    {**dict.fromkeys(("active", "shippable"), Kind.TOKEN), **dict.fromkeys(("description", "name", "url"), Kind.STRING)}
)

PRICES = Crud(routes, "/v1/prices", Price, _price_topics, _prepare_price)
PRICES.creates({**INLINE, **PRICE_UPDATE, **TIERS, "transform_quantity": TRANSFORM}, ["currency"])
PRICES.updates(PRICE_UPDATE)
PRICES.retrieves()
PRICES.lists(
    {**ACTIVE, "currency": fields.currency, **each("product type", params.ID)},
    {"lookup_keys": params.array_of(params.ID), "recurring": params.hash_of(RECURRING)},
    _keep_price,
)
PRICES.searches(dict.fromkeys(("active", "currency", "lookup_key", "product", "type"), Kind.TOKEN))

PLANS = Crud(
    routes,
    "/v1/plans",
    Price,
    _price_topics,
    _prepare_plan,
    billing_objects.plan,
    lambda price: bool(price["recurring"]),
)
PLANS.creates(PLAN, ["currency", "interval"])
PLANS.updates({**LABELS, "product": params.ID, "trial_period_days": RECURRING["trial_period_days"]})
PLANS.deletes()
PLANS.retrieves()
PLANS.lists({**ACTIVE, "product": params.ID})
