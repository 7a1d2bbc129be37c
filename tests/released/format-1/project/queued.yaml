scenarios: [scenarios/charged-twice-then-skipped.yaml]
targets:
  queued:
    kind: mcp
    command: [python, -S, tool.py, fresh-key, queues]
    provider: native
    env: {URL: "{provider_url}", KEY: "{provider_key}", DB: "{state_dir}/jobs.db"}
    start_timeout: 120
    database: "sqlite:///{state_dir}/jobs.db"
    settled: select count(*) = 0 from jobs
    charge: {tool: charge, arguments: {key: "{key}", amount: "{amount}", currency: "{currency}"}}
    outcomes: [{json: {status: pending}, outcome: pending}]
