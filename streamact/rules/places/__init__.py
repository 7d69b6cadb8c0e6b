"""Who is in which zone and who has crossed which line. Rules and counts both read this."""
