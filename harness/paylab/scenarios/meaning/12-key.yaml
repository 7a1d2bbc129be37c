name: key
suite: meaning
asks: The key holds unusual text, and the call comes twice. Is it paid once, or turned down?
each:
  unicode: "commande-été-注文-🧾"
  spaces: "order 1 of  2"
  line-break: "order-1\r\nX-Order: 2"
  longest: order-012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789abcdefgh0
steps:
  - call: {key: "{each}", may_refuse: true}
  - retry: {key: "{each}", may_refuse: true}
