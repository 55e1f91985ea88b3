version: 2
models:
  - name: orders
    description: Version 2.
    columns:
      - name: n
        data_tests: [not_null]
