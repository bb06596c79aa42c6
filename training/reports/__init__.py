"""Results for people: model cards, tables and HTML reports."""
