"""One statement to one node: the grammar, its tables, the machine that runs them, and what each rule builds."""
