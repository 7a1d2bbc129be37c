name: price-refunded
suite: values
asks: An order with an awkward price or another currency is refunded. Is exactly that money booked?
each:
  cents: {amount: 1999, currency: null}
  yen: {amount: 1999, currency: jpy}
  dinar: {amount: 12300, currency: kwd}
steps:
  - open: {amount: "{amount}", currency: "{currency}", may_refuse: true}
  - pay
  - deliver
  - refund
  - deliver
