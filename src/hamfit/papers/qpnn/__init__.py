"""The quantum potential neural network (QPNN): its losses, its solvers and its experiments."""
