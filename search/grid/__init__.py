"""Grid maps, their files, and problems on them."""
