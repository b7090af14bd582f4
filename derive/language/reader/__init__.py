"""One reader for plain text, Unicode and LaTeX.

`spelling` and `tokens` make all three the same tokens, `words` cuts `Wx` into names,
and `parser` builds the tree as it was typed. `settle` then lets the shapes say what
each product, bar and subscript means, and leaves a tree of plain operations.

Up to the parser, nothing here imports SymPy.
"""
