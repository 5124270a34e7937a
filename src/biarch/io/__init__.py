"""Reading panels. `reading` is the way in."""
