# For each driver, a shop with a unique claim and one that checks and then acts.
# check_drivers.py copies this folder, installs and builds what the commands name, and fills in `database`.
x-shop: &shop
  kind: app
  setup: ["{python}", migrate.py]
  env:
    DATABASE_URL: "{database_url}"
    PORT: "{port}"
    PYTHONPATH: site-packages
    WEBHOOK_SECRET: "{webhook_secret}"
  webhook: /webhook
  metadata: {order_id: "{order}"}
  database: postgresql://shop:throwaway@localhost:5432/shop
  state:
    credits: >-
      select coalesce(sum(amount), 0) from entries
      where account = 'buyer' and payment in (select payment from entries where order_id = :order)
  expect:
    unpaid: {credits: 0}
    paid: {credits: "{paid}"}
    part_refunded: {credits: "{net}"}
    refunded: {credits: 0}
x-sound: &sound
  <<: *shop
  reference:
    about: it claims each change under a unique constraint, and books it in the same transaction.
x-flawed: &flawed
  <<: *shop
  reference:
    about: it looks for an event's entries with a plain SELECT, and then inserts them.
    flawed: true
    caught_by: {race-same-event-one-instance.2: expected-state}
    causes: [stale-check]

targets:
  asyncpg-sound:
    <<: *sound
    command: ["{python}", python/on_asyncpg.py, sound]
    preload: &asyncpg [asyncpg, starlette.applications, uvicorn]
  asyncpg-flawed:
    <<: *flawed
    command: ["{python}", python/on_asyncpg.py, flawed]
    preload: *asyncpg
  django-sound:
    <<: *sound
    command: ["{python}", python/on_django.py, sound]
    preload: &django [django.core.wsgi, django.db.models, psycopg, psycopg_pool, waitress]
  django-flawed:
    <<: *flawed
    command: ["{python}", python/on_django.py, flawed]
    preload: *django
  node-postgres-sound:
    <<: *sound
    command: [node, node/on_pg.js, sound]
  node-postgres-flawed:
    <<: *flawed
    command: [node, node/on_pg.js, flawed]
  sequelize-sound:
    <<: *sound
    command: [node, node/on_sequelize.js, sound]
  sequelize-flawed:
    <<: *flawed
    command: [node, node/on_sequelize.js, flawed]
  pgx-sound:
    <<: *sound
    command: [go/shop, sound]
  pgx-flawed:
    <<: *flawed
    command: [go/shop, flawed]
  jdbc-sound:
    <<: *sound
    command: [java, -XX:TieredStopAtLevel=1, -XX:-UsePerfData, -cp, "java:java/lib/*", Shop, sound]
  jdbc-flawed:
    <<: *flawed
    command: [java, -XX:TieredStopAtLevel=1, -XX:-UsePerfData, -cp, "java:java/lib/*", Shop, flawed]
