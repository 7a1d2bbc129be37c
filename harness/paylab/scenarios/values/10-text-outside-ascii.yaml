name: text-outside-ascii
suite: values
asks: A payment's events hold accents, other scripts and an emoji. Are they accepted, and the order paid?
steps:
  - open
  - deliver
  - pay: {description: "Zoë’s café <b>&</b> 注文 🧾"}
  - deliver
