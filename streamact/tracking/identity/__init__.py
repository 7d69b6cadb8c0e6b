"""Who is who: joins broken tracks, and undoes swapped and stolen ids."""
