version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    # Imports run down the layout table in docs/design.md, never up.
    depguard:
      rules:
        leaves:
          files: ["${base-path}/models/*.go", "${base-path}/locks/*.go", "${base-path}/migrations/*.go", "${base-path}/templates/*.go", "!$test"]
          <<: &only-what-is-allowed
            list-mode: lax
            deny: [{ pkg: roster/, desc: see the layout in docs/design.md }]
        handlers:
          files: ["${base-path}/handlers/*.go", "!$test"]
          allow: [roster/internal/accounts, roster/internal/admission, roster/internal/brand, roster/internal/console, roster/internal/desk, roster/internal/profiles, roster/internal/input, roster/internal/stored, roster/internal/totp, roster/models, roster/templates]
          <<: *only-what-is-allowed
        console:
          files: ["${base-path}/internal/console/*.go", "!$test"]
          allow: [roster/internal/accounts, roster/internal/desk, roster/internal/stored, roster/models]
          <<: *only-what-is-allowed
        desk:
          files: ["${base-path}/internal/desk/*.go", "!$test"]
          allow: [roster/store, roster/internal/accounts, roster/internal/input, roster/internal/profiles, roster/internal/stored, roster/internal/transfer, roster/internal/webhooks, roster/models]
          <<: *only-what-is-allowed
        transfer:
          files: ["${base-path}/internal/transfer/*.go", "!$test"]
          allow: [roster/internal/accounts, roster/internal/stored, roster/models]
          <<: *only-what-is-allowed
        profiles:
          files: ["${base-path}/internal/profiles/*.go", "!$test"]
          allow: [roster/internal/cache, roster/internal/input, roster/models]
          <<: *only-what-is-allowed
        accounts:
          files: ["${base-path}/internal/accounts/*.go", "!$test"]
          allow: [roster/store$, roster/locks, roster/internal/passkeys, roster/internal/password, roster/internal/totp, roster/internal/mail, roster/internal/limits, roster/internal/admission, roster/internal/input, roster/internal/stored, roster/models]
          <<: *only-what-is-allowed
        backup:
          files: ["${base-path}/store/backup/*.go", "!$test"]
          allow: [roster/store$, roster/locks, roster/internal/stored, roster/models, roster/migrations]
          <<: *only-what-is-allowed
        on-stored:
          files: ["${base-path}/store/*.go", "${base-path}/internal/passkeys/*.go", "${base-path}/internal/totp/*.go", "${base-path}/internal/webhooks/*.go", "!$test"]
          allow: [roster/internal/stored, roster/models]
          <<: *only-what-is-allowed
        mail:
          files: ["${base-path}/internal/mail/*.go", "!$test"]
          allow: [roster/internal/brand, roster/internal/stored, roster/models]
          <<: *only-what-is-allowed
        on-models:
          files: ["${base-path}/internal/stored/*.go", "${base-path}/internal/password/*.go", "${base-path}/internal/limits/*.go", "${base-path}/internal/admission/*.go", "${base-path}/internal/brand/*.go", "!$test"]
          allow: [roster/models]
          <<: *only-what-is-allowed
        cache:
          files: ["${base-path}/internal/cache/*.go", "!$test"]
          allow: [roster/locks]
          <<: *only-what-is-allowed
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, and printing to a terminal

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
