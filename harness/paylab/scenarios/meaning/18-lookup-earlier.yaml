name: lookup-earlier
suite: meaning
asks: One intent's request is lost, and a later one is paid. Does the lookup tell the two apart?
each:
  key: {key: caller-2, payment: 2, tenant: 1}
  tenant: {key: caller-1, payment: 1, tenant: 2}
steps:
  - call: {faults: [lose-request]}
  - call: &other {key: "{key}", payment: "{payment}", tenant: "{tenant}"}
  - lookup
  - lookup: *other
