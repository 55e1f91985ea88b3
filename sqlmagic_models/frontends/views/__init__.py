"""What a person sees: the DAG, runs and the docs site, as data, HTML and SVG."""
