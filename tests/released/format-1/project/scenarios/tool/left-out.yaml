steps: [call]
