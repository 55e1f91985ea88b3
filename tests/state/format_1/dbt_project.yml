name: "shop"
version: "1.0.0"
config-version: 2
profile: "shop"

clean-targets: [target, dbt_packages]
