name: resumed
suite: subscriptions
asks: A cancellation for the period's end is taken back. Is the subscription renewed?
steps: [pay, cancel_at_period_end, resume, renew]
meets: []
