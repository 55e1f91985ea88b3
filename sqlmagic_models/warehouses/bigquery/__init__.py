"""BigQuery, through Google's client."""
