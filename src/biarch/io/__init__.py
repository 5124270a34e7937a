"""Reading panels. `panel` is the way in."""
