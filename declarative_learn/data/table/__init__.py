"""Raw tables: text, missing values, bins and splines, as a sparse design."""
