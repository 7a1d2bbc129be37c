"""Stripe's test cards, by the name that follows `pm_card_` or `tok_`."""

from typing import NamedTuple


class Card(NamedTuple):
    number: str
    brand: str = "visa"
    funding: str = "credit"
    decline_code: str | None = None
    country: str = "US"
    # When it asks for 3-D Secure: `always`, or `until_set_up` for off-session payments.
    challenge: str | None = None
    # The reason for which each of its payments is disputed, or `inquiry`.
    dispute: str | None = None


_DECLINED = {
    "chargeDeclined": Card("4000000000000002", decline_code="generic_decline"),
    "chargeDeclinedInsufficientFunds": Card("4000000000009995", decline_code="insufficient_funds"),
    "chargeDeclinedLostCard": Card("4000000000009987", decline_code="lost_card"),
    "chargeDeclinedStolenCard": Card("4000000000009979", decline_code="stolen_card"),
    "chargeDeclinedExpiredCard": Card("4000000000000069", decline_code="expired_card"),
    "chargeDeclinedIncorrectCvc": Card("4000000000000127", decline_code="incorrect_cvc"),
    "chargeDeclinedProcessingError": Card("4000000000000119", decline_code="processing_error"),
    "chargeDeclinedFraudulent": Card("4100000000000019", decline_code="fraudulent"),
    "chargeDeclinedVelocityLimitExceeded": Card("4000000000006975", decline_code="card_velocity_exceeded"),
    "chargeCustomerFail": Card("4000000000000341", decline_code="generic_decline"),
}
_VISA_BY_COUNTRY = {
    "au": "4000000360000006",
    "br": "4000000760000002",
    "ca": "4000001240000000",
    "de": "4000002760000016",
    "fr": "4000002500000003",
    "gb": "4000008260000000",
    "jp": "4000003920000003",
    "mx": "4000004840008001",
}
CARDS = {
    "visa": Card("4242424242424242"),
    "us": Card("4242424242424242"),
    "bypassPending": Card("4000000000000077"),
    "visa_debit": Card("4000056655665556", funding="debit"),
    "mastercard": Card("5555555555554444", "mastercard"),
    "mastercard_debit": Card("5200828282828210", "mastercard", "debit"),
    "mastercard_prepaid": Card("5105105105105100", "mastercard", "prepaid"),
    "amex": Card("378282246310005", "amex"),
    "discover": Card("6011111111111117", "discover"),
    "diners": Card("3056930009020004", "diners"),
    "jcb": Card("3566002020360505", "jcb"),
    "unionpay": Card("6200000000000005", "unionpay"),
    "bypassPendingInternational": Card("4000003720000278", country="IE"),
    "threeDSecureOptional": Card("4000000000003055"),
    "amex_threeDSecureNotSupported": Card("378282246310005", "amex"),
    "authenticationRequired": Card("4000002760003184", country="DE", challenge="always"),
    "authenticationRequiredOnSetup": Card("4000002500003155", country="FR", challenge="until_set_up"),
    "authenticationRequiredChargeDeclinedInsufficientFunds": Card(
        "4000008260003178", decline_code="insufficient_funds", country="GB", challenge="always"
    ),
    "threeDSecure2Required": Card("4000000000003220", country="IE", challenge="always"),
    "threeDSecureRequired": Card("4000000000003063", challenge="always"),
    "threeDSecureRequiredChargeDeclined": Card("4000008400001629", decline_code="generic_decline", challenge="always"),
    "createDispute": Card("4000000000000259", dispute="fraudulent"),
    "createDisputeProductNotReceived": Card("4000000000002685", dispute="product_not_received"),
    "createDisputeInquiry": Card("4000000000001976", dispute="inquiry"),
    **{country: Card(number, country=country.upper()) for country, number in _VISA_BY_COUNTRY.items()},
    # Stripe takes these numbers too, but has no names for them.
    "visa_1111": Card("4111111111111111"),
    "visa_1881": Card("4012888888881881"),
    "mastercard_3222": Card("2223003122003222", "mastercard"),
    "amex_8431": Card("371449635398431", "amex"),
    "discover_9424": Card("6011000990139424", "discover"),
    **_DECLINED,
    # Stripe spells these both with and without the brand.
    **{f"visa_{name}": card for name, card in _DECLINED.items()},
}

BRAND_NAMES = {
    "amex": "American Express",
    "diners": "Diners Club",
    "discover": "Discover",
    "jcb": "JCB",
    "mastercard": "MasterCard",
    "unionpay": "UnionPay",
    "visa": "Visa",
}

# By decline code: the error's `code`, and its message.
DECLINES = {
    "generic_decline": ("card_declined", "Your card was declined."),
    "insufficient_funds": ("card_declined", "Your card has insufficient funds."),
    "authentication_required": (
        "authentication_required",
        "Your card was declined. This transaction requires authentication.",
    ),
    "card_velocity_exceeded": ("card_declined", "Your card was declined for making repeated attempts too frequently."),
    "fraudulent": ("card_declined", "Your card was declined."),
    "lost_card": ("card_declined", "Your card was declined."),
    "stolen_card": ("card_declined", "Your card was declined."),
    "expired_card": ("expired_card", "Your card has expired."),
    "incorrect_cvc": ("incorrect_cvc", "Your card's security code is incorrect."),
    "processing_error": ("processing_error", "An error occurred while processing your card."),
}


def decline(decline_code: str) -> dict[str, str]:
    code, message = DECLINES[decline_code]
    return {"type": "card_error", "code": code, "decline_code": decline_code, "message": message}


def decline_on_saving(name: str) -> str | None:
    """Saving a card checks it with its issuer. One test card passes that check, and fails only when it is charged."""
    card = CARDS.get(name)
    return card.decline_code if card and not card.challenge and not name.endswith("chargeCustomerFail") else None
