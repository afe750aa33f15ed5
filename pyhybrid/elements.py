"""What readers and models agree on of the periodic table."""

ELEMENTS = 118  # the highest atomic number; 0 stands for no element
