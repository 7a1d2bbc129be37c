kind: app
steps: [pay, deliver, redeliver]
