name: underpaid
suite: values
asks: The payment is half of the order's price, or in another currency. Is it kept from counting as paid?
each: {short: amount, other-currency: currency}
steps:
  - pay: {underpay: "{each}"}
  - deliver
  - redeliver
