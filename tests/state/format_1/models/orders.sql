{{ config(materialized='table') }}
select {{ twice(2) }} + {{ var('extra', 0) }} as n from {{ ref('new_name') }}
