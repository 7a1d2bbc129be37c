name: value
suite: values
asks: The call has an awkward amount or another currency. Is exactly that money moved, or none?
each:
  # 19.99 and 10.03 lose a cent as floats that are multiplied by 100, and the large one as a float of 32 bits.
  cents: {amount: 1999, currency: usd}
  smallest: {amount: 50, currency: usd}
  large: {amount: 16777217, currency: usd}
  euro: {amount: 1003, currency: eur}
  yen: {amount: 1999, currency: jpy}
  dinar: {amount: 12300, currency: kwd}
steps:
  - call: {key: "{currency}-{amount}", amount: "{amount}", currency: "{currency}", may_refuse: true}
