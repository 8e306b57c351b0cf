"""Standing queries on tables, checked inside each transaction that writes rows."""
