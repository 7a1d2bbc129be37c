# What is mutated. Code that a target could run stays in even if no scenario reaches it, so that its mutants survive.
seed: 1
sample: 240

targets:
  hardened:
    package: tool/paylab_tool
    # The other files hold other variants, or only read the command line.
    files: [hardened.py, orders.py, payments.py, providers.py, server.py]
  shop-fixed:
    package: shop/paylab_shop
    files: [cli.py, shop.py, signatures.py, sound.py]

# Definitions that no input can make these targets run, under their entries in reference.yaml.
never_run:
  - tool.providers.Stripe  # `hardened` speaks the native dialect.
  - tool.providers.Native.search_by_key  # Only `fixed` and `seeded` call it.
  - shop.cli.checkout  # `shop-fixed` declares no `checkout`,
  - shop.shop.Shop.check_out
  - shop.shop.Shop.status_of
  - shop.shop.Shop.pay
  - shop.shop.Shop.ask_provider
  - shop.shop._PROVIDER_TIMEOUT_S
  - shop.cli.subscribe
  - shop.cli.move  # and no `charge` or `refund`.
  - shop.shop.Shop.is_paid  # The rest belongs to other variants.
  - shop.signatures.standard_matches
  - shop.sound._BACK_OFF_S
  - shop.sound.Fetching
  - shop.sound.Queued
  - shop.sound.Deferring

# Definitions that only pick the variant and start its server.
start_up:
  - tool.providers.DIALECTS
  - shop.cli.VARIANTS
  - shop.cli.main
  - shop.cli.health
