"""Teaching, forgetting and learning from sales."""
