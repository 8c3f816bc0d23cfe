"""The parts of the `dtree-fp` command."""
