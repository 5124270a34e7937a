"""Arrays in, arrays out: minimise Σ rᵢ wⱼ (xᵢⱼ − x̂ᵢⱼ)² on a complete matrix.

Start reading at `solve`.
"""
