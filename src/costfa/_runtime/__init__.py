"""Running a policy on cases: deciding, explaining and drift."""
