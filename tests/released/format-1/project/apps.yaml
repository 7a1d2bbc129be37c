scenarios: [scenarios/app]
targets:
  shop: &shop
    kind: app
    command: [python, -S, app.py]
    setup: [python, -S, app.py, setup]
    setup_timeout: 120
    start_timeout: 120
    env:
      HOST: "{host}"
      PORT: "{port}"
      DB: "{state_dir}/shop.db"
      DATABASE_URL: "{database_url}"
      DATABASE_NAME: "{database_name}"
      SECRET: "{webhook_secret}"
      URL: "{provider_url}"
      KEY: "{provider_key}"
    ready: /health
    webhook: /events
    signature: stripe
    metadata: {order: "{order}", price: "{amount} {amount_decimal} {currency}"}
    amount: 2500
    currency: EUR
    recovers_within: 1
    database: "sqlite:///{state_dir}/shop.db"
    state:
      status: select status from orders where id = :order
      credits: >-
        select coalesce((select paid - refunded from orders where id = :order), 0)
        + (select coalesce(sum(amount), 0) from gifts where order_id = :order)
      price: select amount from orders where payment = :payment_id
      paid: select paid from orders where charge = :charge_id
      refunded: select refunded from orders where id = :order
      ids: select id || ' ' || payment || ' ' || charge from orders where id = :order
      receipt: >-
        select printf('%s %.2f %.2f %.2f %.2f', currency, amount / 100.0, paid / 100.0, refunded / 100.0,
        (paid - refunded) / 100.0) from orders where id = :order
    expect:
      unpaid: {status: [null, unpaid], credits: 0}
      paid: {status: paid, credits: "{paid}", price: "{amount}", paid: "{paid}", ids: "{order} {payment_id} {charge_id}"}
      part_refunded:
        status: paid
        credits: "{net}"
        refunded: "{refunded}"
        receipt: "{currency} {amount_decimal} {paid_decimal} {refunded_decimal} {net_decimal}"
      refunded: {status: refunded, credits: 0}

  checkout:
    <<: *shop
    signature: both
    settled: select count(*) >= 0 from seen
    checkout:
      method: POST
      path: /checkout
      headers: {X-Price: "{amount_decimal}"}
      json: {order: "{order}", key: "{key}", amount: "{amount}", currency: "{currency}", card: "{payment_method}"}
      order: /order
      payment_id: /payment

  credits-again:
    <<: *shop
    command: [python, -S, app.py, credits-again]

  charges-again:
    <<: *shop
    command: [python, -S, app.py, charges-again]
