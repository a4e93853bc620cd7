"""What any part may use: errors, warnings, types, files, and sharing the process."""
