"""What declarations mean: types, symbols, scopes, and the relations between them."""
