"""Says what each program does with its arguments. `catalogue` has the table of them all."""
