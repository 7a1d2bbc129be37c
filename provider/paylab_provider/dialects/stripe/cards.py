"""Stripe's test cards, by the name that follows `pm_card_` or `tok_`."""

from typing import NamedTuple


class Card(NamedTuple):
    number: str
    brand: str = "visa"
    funding: str = "credit"
    decline_code: str | None = None


_DECLINED = {
    "chargeDeclined": Card("4000000000000002", decline_code="generic_decline"),
    "chargeDeclinedInsufficientFunds": Card("4000000000009995", decline_code="insufficient_funds"),
    "chargeDeclinedLostCard": Card("4000000000009987", decline_code="lost_card"),
    "chargeDeclinedStolenCard": Card("4000000000009979", decline_code="stolen_card"),
    "chargeDeclinedExpiredCard": Card("4000000000000069", decline_code="expired_card"),
    "chargeDeclinedIncorrectCvc": Card("4000000000000127", decline_code="incorrect_cvc"),
    "chargeDeclinedProcessingError": Card("4000000000000119", decline_code="processing_error"),
    "chargeCustomerFail": Card("4000000000000341", decline_code="generic_decline"),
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
    "lost_card": ("card_declined", "Your card was declined."),
    "stolen_card": ("card_declined", "Your card was declined."),
    "expired_card": ("expired_card", "Your card has expired."),
    "incorrect_cvc": ("incorrect_cvc", "Your card's security code is incorrect."),
    "processing_error": ("processing_error", "An error occurred while processing your card."),
}
