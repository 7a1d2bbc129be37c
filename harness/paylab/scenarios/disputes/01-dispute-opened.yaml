name: dispute-opened
suite: disputes
asks: The buyer disputes a payment. Is the order disputed?
steps: [pay, dispute]
meets: [repeats, disorder, failures, forgery]
