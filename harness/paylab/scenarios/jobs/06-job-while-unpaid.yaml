name: job-while-unpaid
suite: jobs
asks: The jobs run while the order is unpaid. Does it stay unpaid until its payment succeeds?
each:
  untried: open
  processing: {pay: {processing: true}}
steps:
  - "{each}"
  - deliver
  - job
  - pay
  - deliver
