name: dispute-lost
suite: disputes
asks: A dispute is lost. Is the order taken back?
steps: [pay, dispute, lose_dispute]
meets: [repeats, disorder, failures, forgery]
