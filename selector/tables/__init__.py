"""Results that were recorded elsewhere: the kind `table`, and its formats in and out."""
