name: price
suite: values
asks: An order has an awkward price or another currency. Is exactly that money booked, or none?
each:
  # 19.99 and 10.03 lose a cent as floats that are multiplied by 100, and the large one as a float of 32 bits.
  cents: {amount: 1999, currency: null}
  smallest: {amount: 50, currency: null}
  large: {amount: 16777217, currency: null}
  euro: {amount: 1003, currency: eur}
  yen: {amount: 1999, currency: jpy}
  dinar: {amount: 12300, currency: kwd}
steps:
  - open: {amount: "{amount}", currency: "{currency}", may_refuse: true}
  - pay
  - deliver
