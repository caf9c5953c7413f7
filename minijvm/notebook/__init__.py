"""minijvm in a notebook: the magics, and `html`, which draws results. Only `magics` imports IPython."""
