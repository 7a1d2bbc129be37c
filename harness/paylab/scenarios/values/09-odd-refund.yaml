name: odd-refund
suite: values
asks: Two refunds have awkward amounts. Is each booked to the cent?
steps:
  - pay
  - deliver
  # Of 10.00 these are 2.30 and 4.60, which lose a cent as floats that are multiplied by 100.
  - refund: {percent: 23}
  - deliver
  - refund: {percent: 46}
  - deliver
