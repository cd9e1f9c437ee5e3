"""What methods are built from: goals, stage models, policies and the cascade."""
