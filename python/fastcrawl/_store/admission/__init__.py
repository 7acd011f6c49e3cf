"""The Store's decisions: scope, traps, copies and revisit times. The catalog runs the SQL for them."""
