name: upgrade
suite: subscriptions
asks: A subscription moves to another price, and the difference is charged. Is that its plan?
steps: [pay, change_plan: {invoice_now: true}]
meets: all
