name: double-click
suite: buyers
asks: The last request of the checkout comes twice at the same instant. Does the buyer pay once?
tries: 2
steps:
  - pay: {double_click: true}
  - deliver
