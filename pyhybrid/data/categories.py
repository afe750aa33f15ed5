"""The columns of `atom_categories` and `bond_categories`, and their codes.

Stores and trained models hold these codes: append to a tuple, never reorder it.
"""

ATOM_CATEGORIES = (
    "chirality",
    "degree",
    "formal_charge",
    "hydrogens",
    "radical_electrons",
    "hybridisation",
    "aromatic",
    "in_ring",
)
BOND_CATEGORIES = ("type", "stereo", "conjugated")

# A code is a position in its tuple; 0 stands for none, and for all that is not listed.
CHIRALITIES = ("", "R", "S", "r", "s")
HYBRIDISATIONS = ("", "S", "SP", "SP2", "SP3", "SP2D", "SP3D", "SP3D2")
BOND_TYPES = ("", "SINGLE", "DOUBLE", "TRIPLE", "AROMATIC", "DATIVE", "QUADRUPLE")
BOND_STEREOS = ("", "E", "Z")
