"""The functions that an expression can call, apart from those that the compiler writes in line."""
