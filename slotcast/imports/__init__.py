"""Reading the files that people bring, and writing those that they take away."""
