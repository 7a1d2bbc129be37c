"""The objects that are stored much as Stripe shows them: each one's members, with their usual values.

These are the members of all API versions together. `versions.py` says which of them a version lacks.
"""

from paylab_provider.dialects.stripe.records import Resource
from paylab_provider.dialects.stripe.shapes import nulls

NO_TAX = {"automatic_tax": nulls("disabled_reason liability") | {"enabled": False}}
INVOICE_TAX = {"automatic_tax": NO_TAX["automatic_tax"] | nulls("provider status")}
BILLED = {
    **nulls("application currency customer customer_account default_payment_method default_source description"),
    **nulls("on_behalf_of test_clock transfer_data"),
    "collection_method": "charge_automatically",
    "default_tax_rates": [],
    "discounts": [],
}
EVIDENCE = (
    "access_activity_log billing_address cancellation_policy cancellation_policy_disclosure cancellation_rebuttal "
    "customer_communication customer_email_address customer_name customer_purchase_ip customer_signature "
    "duplicate_charge_documentation duplicate_charge_explanation duplicate_charge_id product_description receipt "
    "refund_policy refund_policy_disclosure refund_refusal_explanation service_date service_documentation "
    "shipping_address shipping_carrier shipping_date shipping_documentation shipping_tracking_number "
    "uncategorized_file uncategorized_text"
)


class Product(Resource):
    stored_as, noun, prefix = "stripe.product", "product", "prod"
    members = nulls(
        "default_price description name package_dimensions shippable statement_descriptor tax_code unit_label "
        "updated url"
    ) | {"active": True, "attributes": [], "images": [], "marketing_features": [], "type": "service"}


class Price(Resource):
    stored_as, noun, prefix = "stripe.price", "price", "price"
    members = nulls(
        "currency custom_unit_amount lookup_key nickname product recurring tiers_mode transform_quantity "
        "unit_amount unit_amount_decimal"
    ) | {"active": True, "billing_scheme": "per_unit", "tax_behavior": "unspecified", "type": "one_time"}


class Coupon(Resource):
    stored_as, noun, prefix = "stripe.coupon", "coupon", "co"
    members = nulls("amount_off currency duration_in_months max_redemptions name percent_off redeem_by") | {
        "duration": "once",
        "times_redeemed": 0,
    }


class Discount(Resource):
    stored_as, noun, prefix = "stripe.discount", "discount", "di"
    lacks = ("created", "livemode", "metadata")
    members = nulls(
        "checkout_session customer customer_account end invoice invoice_item promotion_code start "
        "subscription subscription_item"
    )


class Token(Resource):
    stored_as, noun, prefix = "stripe.token", "token", "tok"
    lacks = ("metadata",)
    members = nulls("client_ip") | {"type": "card", "used": False}


class SetupIntent(Resource):
    stored_as, noun, prefix = "stripe.setup_intent", "setup_intent", "seti"
    members = nulls(
        "application automatic_payment_methods cancellation_reason customer customer_account description "
        "excluded_payment_method_types flow_directions last_setup_error latest_attempt mandate next_action "
        "on_behalf_of payment_method payment_method_configuration_details single_use_mandate"
    ) | {
        "payment_method_options": {"card": nulls("mandate_options network") | {"request_three_d_secure": "automatic"}},
        "payment_method_types": ["card"],
        "status": "requires_payment_method",
        "usage": "off_session",
    }


class Subscription(Resource):
    stored_as, noun, prefix = "stripe.subscription", "subscription", "sub"
    members = (
        BILLED
        | NO_TAX
        | nulls(
            "application_fee_percent billing_cycle_anchor billing_cycle_anchor_config billing_mode billing_thresholds "
            "cancel_at canceled_at current_period_end current_period_start days_until_due ended_at latest_invoice "
            "next_pending_invoice_item_invoice pause_collection pending_invoice_item_interval pending_setup_intent "
            "pending_update schedule start_date trial_end trial_start"
        )
        | {
            "billing_schedules": [],
            "cancel_at_period_end": False,
            "cancellation_details": nulls("comment feedback reason"),
            "invoice_settings": {"account_tax_ids": None, "issuer": {"type": "self"}},
            "payment_settings": nulls("payment_method_options payment_method_types")
            | {"save_default_payment_method": "off"},
            "status": "incomplete",
            "trial_settings": {"end_behavior": {"missing_payment_method": "create_invoice"}},
        }
    )


class Invoice(Resource):
    stored_as, noun, prefix = "stripe.invoice", "invoice", "in"
    members = (
        BILLED
        | INVOICE_TAX
        | nulls(
            "account_name account_tax_ids application_fee_amount automatically_finalizes_at custom_fields "
            "customer_address "
            "customer_email customer_name customer_phone customer_shipping customer_tax_exempt due_date effective_at "
            "ending_balance footer from_invoice hosted_invoice_url invoice_pdf last_finalization_error latest_revision "
            "next_payment_attempt number payment_intent period_end period_start quote receipt_number rendering "
            "shipping_cost shipping_details statement_descriptor subscription tax webhooks_delivered_at"
        )
        | dict.fromkeys(
            ("amount_due", "amount_overpaid", "amount_paid", "amount_shipping", "attempt_count", "starting_balance"), 0
        )
        | {
            "account_country": "US",
            "attempted": False,
            "auto_advance": False,
            "billing_reason": "manual",
            "customer_tax_ids": [],
            "issuer": {"type": "self"},
            "paid_out_of_band": False,
            "payment_settings": nulls("default_mandate payment_method_options payment_method_types"),
            "post_payment_credit_notes_amount": 0,
            "pre_payment_credit_notes_amount": 0,
            "status": "draft",
            "status_transitions": nulls("finalized_at marked_uncollectible_at paid_at voided_at"),
            "subtotal": 0,
            "total": 0,
            "total_discount_amounts": [],
            "total_pretax_credit_amounts": [],
            "total_tax_amounts": [],
            "total_taxes": [],
        }
    )


class InvoiceItem(Resource):
    stored_as, noun, prefix = "stripe.invoice_item", "invoiceitem", "ii"
    lacks = ("created",)
    members = nulls(
        "amount currency customer customer_account description invoice period price subscription "
        "subscription_item test_clock"
    ) | {"discountable": True, "discounts": [], "proration": False, "quantity": 1, "tax_rates": []}


class Session(Resource):
    stored_as, noun, prefix = "stripe.session", "checkout.session", "cs_test"
    members = nulls(
        "adaptive_pricing after_expiration allow_promotion_codes amount_subtotal amount_total "
        "billing_address_collection cancel_url client_reference_id client_secret collected_information consent "
        "consent_collection currency currency_conversion customer customer_account customer_creation customer_details "
        "customer_email expires_at invoice invoice_creation locale mode origin_context payment_intent payment_link "
        "payment_method_collection payment_method_configuration_details permissions recovered_from return_url "
        "saved_payment_method_options setup_intent shipping_address_collection shipping_cost submit_type subscription "
        "success_url total_details ui_mode url wallet_options"
    ) | {
        "automatic_tax": nulls("liability provider status") | {"enabled": False},
        "custom_fields": [],
        "custom_text": nulls("after_submit shipping_address submit terms_of_service_acceptance"),
        "discounts": [],
        "payment_method_options": {},
        "payment_method_types": ["card"],
        "payment_status": "unpaid",
        "phone_number_collection": {"enabled": False},
        "shipping_options": [],
        "status": "open",
    }


class PortalSession(Resource):
    stored_as, noun, prefix = "stripe.portal_session", "billing_portal.session", "bps"
    lacks = ("metadata",)
    members = nulls("customer customer_account flow locale on_behalf_of return_url url") | {
        "configuration": "bpc_paylab"
    }


class Dispute(Resource):
    stored_as, noun, prefix = "stripe.dispute", "dispute", "dp"
    members = nulls("amount charge currency evidence_details payment_intent reason status") | {
        "balance_transactions": [],
        "enhanced_eligibility_types": [],
        "evidence": nulls(EVIDENCE) | {"enhanced_evidence": {}},
        "is_charge_refundable": False,
    }


class WebhookEndpoint(Resource):
    stored_as, noun, prefix = "stripe.webhook_endpoint", "webhook_endpoint", "we"
    members = nulls("api_version application description enabled_events url") | {"status": "enabled"}


class EphemeralKey(Resource):
    stored_as, noun, prefix = "stripe.ephemeral_key", "ephemeral_key", "ephkey"
    lacks = ("metadata",)
    members = nulls("expires")
