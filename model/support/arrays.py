"""Types of NumPy arrays, for annotations."""

import numpy as np
from numpy.typing import NDArray

Small = NDArray[np.int32]
Large = NDArray[np.int64]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
