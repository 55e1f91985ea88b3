version: 2
seeds:
  - name: numbers
    config:
      column_types:
        n: bigint
