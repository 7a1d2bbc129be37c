# Run `npm install` first. Write your own user, password and port into `database`: the role needs CREATEDB.
targets:
  vendure:
    kind: app
    setup: [node, populate.js]
    command: [node, server.js]
    start_timeout: 180
    env:
      PORT: "{port}"
      DATABASE_URL: "{database_url}"
      STRIPE_SECRET_KEY: "{provider_key}"
      STRIPE_WEBHOOK_SECRET: "{webhook_secret}"
      VENDURE_DISABLE_TELEMETRY: true
    intercept: [api.stripe.com]
    webhook: /payments/stripe
    events: [payment_intent.succeeded, payment_intent.payment_failed]
    checkout:
      - path: /shop-api
        json: {query: "mutation { addItemToOrder(productVariantId: 1, quantity: 1) { ... on Order { id } } }"}
        save: {order: /data/addItemToOrder/id}
      - path: /shop-api
        json:
          query: >-
            mutation ($buyer: CreateCustomerInput!) {
              setCustomerForOrder(input: $buyer) { __typename }
              setOrderShippingMethod(shippingMethodId: [1]) { __typename }
            }
          variables: {buyer: {emailAddress: "{email}", firstName: Ada, lastName: Lovelace}}
      - {path: /shop-api, json: {query: "mutation { createStripePaymentIntent }"}}
    actions:
      refund:
        - path: /admin-api
          json: {query: 'mutation { login(username: "superadmin", password: "superadmin") { __typename } }'}
        - path: /admin-api
          json: {query: "query ($id: ID!) { order(id: $id) { payments { id } } }", variables: {id: "{order}"}}
          save: {payment: /data/order/payments/0/id}
        - path: /admin-api
          json:
            query: "mutation ($refund: RefundOrderInput!) { refundOrder(input: $refund) { __typename } }"
            variables: {refund: {paymentId: "{payment}", amount: "{amount}"}}
    database: postgresql://shop:throwaway@localhost:5432/shop
    state:
      state: select state from "order" where id = :order
      paid: select coalesce(sum(amount), 0) from payment where "orderId" = :order and state = 'Settled'
      refunded: >-
        select coalesce(sum(total), 0) from refund join payment on payment.id = "paymentId"
        where "orderId" = :order and refund.state <> 'Failed'
    expect:
      unpaid: {state: AddingItems, paid: 0, refunded: 0}
      paid: &settled {state: PaymentSettled, paid: "{paid}", refunded: "{refunded}"}
      part_refunded: *settled
      refunded: *settled
