"""How the site file's sections are checked, and how their mistakes are worded."""
