"""An interior-point method for tables that defeat the others: far cells, large offsets, nearly equal columns."""
