name: secret-rotation
suite: webhooks
asks: While the secret is rotated, a header holds two signatures. Is either place accepted?
each: {own-first: rotated-first, own-last: rotated-last}
steps:
  - pay
  - deliver: {signing: "{each}"}
