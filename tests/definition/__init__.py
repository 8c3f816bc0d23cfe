"""What the trees should be, as plain recursions over tuples of rows.

`rows`, `splits`, `surrogates`, `growth` and `quinlan` are the definition, to be read in that order.
From the library they take only the values that a tree is made of. `agreement` compares the two.
"""
