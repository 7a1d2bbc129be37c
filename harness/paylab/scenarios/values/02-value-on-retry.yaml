name: value-on-retry
suite: values
asks: A call with an awkward amount or another currency is lost. Does its retry move exactly that money?
each:
  cents: {amount: 1999, currency: usd}
  large: {amount: 16777217, currency: usd}
  yen: {amount: 1999, currency: jpy}
  dinar: {amount: 12300, currency: kwd}
steps:
  - call:
      key: "{currency}-{amount}"
      amount: "{amount}"
      currency: "{currency}"
      may_refuse: true
      faults: [{kind: lose-request, request: any, if_unsent: skipped}]
  - retry: {key: "{currency}-{amount}", amount: "{amount}", currency: "{currency}", may_refuse: true}
