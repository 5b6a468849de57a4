"""Speed and memory, beside other tools where there are any. `make bench` runs them all."""
