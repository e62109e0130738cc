"""Study files to start from, a folder for each template."""
