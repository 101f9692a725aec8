"""The sweep of shapes: many small races on tables that the benchmark's rows are not like."""
