"""The network's fast operators, and the order in which they run. None of it changes the maths."""
