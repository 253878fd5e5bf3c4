"""What graphlemon keeps: its home folder, settings, journals, large texts and locks."""
