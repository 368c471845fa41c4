"""Training the models on labelled posts, and scoring them."""
