"""Level L2 of the hierarchical controller: primitives, learned by iterative learning control."""
