name: return-unpaid
suite: buyers
asks: A buyer who has not paid opens the return URL. Does the order stay unpaid?
each:
  untried: open
  declined: decline
  processing: {pay: {processing: true}}
steps:
  - "{each}"
  - deliver
  - visit
  - pay
  - deliver
  - visit
