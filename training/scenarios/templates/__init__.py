"""Each function here writes one kind of scenario on a Scene. `generating.TEMPLATES` lists them."""
