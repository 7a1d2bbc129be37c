name: cancel-at-period-end
suite: subscriptions
asks: A subscription is cancelled for the period's end. Does it last until then, and no longer?
steps: [pay, cancel_at_period_end, renew]
meets: [repeats, disorder, failures, forgery]
