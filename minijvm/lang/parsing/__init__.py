"""From text to a syntax tree. Only this package imports Lark."""
