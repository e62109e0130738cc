"""From a study, cell, case or digest to requests, replies and images; and what changed."""
