"""Reading users' files, writing results and finding presets."""
