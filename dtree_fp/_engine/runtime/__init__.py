"""What runs kernels: the compiler, its cache, and threads."""
